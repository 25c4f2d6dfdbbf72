//! `seqmark:hosting/api`: the HTTP API's JSON, with no server.

use jiff::Timestamp;
use seqmark_api::{
    AdvanceRequest, NumberJson, NumberRequest, RecoverRequest, ReservationJson, ReserveQuery, ReserveRequest,
    RestartRequest, SequenceJson, SequencePage, Settings, Upgraded, VoidRequest, read_query,
};
use seqmark_core::{Change, Code, Name, Result, refuse};
use seqmark_exports::sequence::drop_block;
use seqmark_exports::sequence::types::Error;
use seqmark_records::{encode, forget_place};
use seqmark_tables::FileFacts;
use serde::de::DeserializeOwned;

use crate::bindings::exports::seqmark::hosting::api::Guest;
use crate::bindings::seqmark::hosting::system;
use crate::host::Host;
use crate::store::{InDatabase, create, store};

impl Guest for InDatabase {
    fn create_store() -> Result<bool, Error> {
        Ok(create()?)
    }

    fn call(action: String, name: String, body: String) -> Result<String, Error> {
        Ok(call(&action, &name, &body)?)
    }
}

fn read<T: DeserializeOwned>(body: &str) -> Result<T> {
    serde_json::from_str(body).map_err(|error| Code::Invalid.error(error.to_string()))
}

fn now() -> Timestamp {
    Timestamp::from_millisecond(system::now_ms().cast_signed()).unwrap_or_default()
}

fn call(action: &str, name: &str, body: &str) -> Result<String> {
    let (action, query) = action.split_once('?').unwrap_or((action, ""));
    let change: Change = match action {
        "reserve" => {
            let ReserveQuery { purpose } = read_query(query)?;
            let request =
                read::<ReserveRequest>(body)?.named(Name::parse(name)?, purpose.unwrap_or_default())?;
            return encode(&ReservationJson::new(store().reserve(&request)?, purpose));
        }
        "number" => {
            let NumberRequest { key, date } = read(body)?;
            return encode(&NumberJson::from(store().issue(
                &Name::parse(name)?,
                &key.unwrap_or_default(),
                date,
            )?));
        }
        "void" => {
            let VoidRequest { number, reason } = read(body)?;
            return encode(&store().void(&Name::parse(name)?, &number, &reason)?);
        }
        "ledger" => return encode(&store().ledger(&Name::parse(name)?, &read_query(query)?)?),
        "check-path" => return seqmark_core::check_path(name).map(|()| String::new()),
        "witness" => return read(body).map(Host::keep_witness).map(|()| String::new()),
        "allow-reuse" => {
            forget_place(&Host);
            return Ok(String::new());
        }
        "file" => return read::<FileFacts>(body)?.evidence().map(Host::set_file).map(|()| String::new()),
        "describe" => return encode(&SequenceJson::new(&store().describe(&Name::parse(name)?)?, now())),
        "list" => return encode(&list_after(&Name::fold(name))?),
        "recover" => return encode(&store().recover(&read::<RecoverRequest>(body)?.try_into()?)?),
        "upgrade" => return encode(&Upgraded { raised: store().upgrade()? }),
        "create" => Change::Create(read::<Settings>(body)?.options),
        "alter" => read::<Settings>(body)?.alteration(&Name::parse(name)?)?,
        "advance" => read::<AdvanceRequest>(body)?.try_into()?,
        "restart" => read::<RestartRequest>(body)?.into(),
        "delete" => Change::Delete,
        "undelete" => Change::Undelete,
        _ => refuse!(Invalid, "there is no action {action:?}"),
    };
    let outcome = store().change(&Name::parse(name)?, &change);
    // `unavailable` leaves it open whether the change was made.
    if outcome.as_ref().err().is_none_or(|error| error.code == Code::Unavailable) {
        drop_block(name);
    }
    encode(&SequenceJson::changed(&outcome?, now()))
}

fn list_after(key: &str) -> Result<SequencePage> {
    let (mut page, now) =
        (SequencePage { column_problems: Default::default(), sequences: Vec::new(), total: 0 }, now());
    store().each_sequence(&mut |sequence| {
        page.total += 1;
        page.sequences.extend((sequence.name.key() > key).then(|| SequenceJson::new(&sequence, now)));
        Ok(())
    })?;
    Ok(page)
}
