//! `seqmark:hosting/api`: the HTTP API's JSON, with no server.

use jiff::Timestamp;
use seqmark_api::{
    AdvanceRequest, ExtendedJson, ExtendedPage, NumberJson, NumberRequest, RecoverRequest, RecoveredJson,
    ReservationJson, ReserveQuery, ReserveRequest, RestartRequest, Settings, Upgraded, VoidRequest,
    read_query,
};
use seqmark_core::{Change, Code, Extended, Name, Result};
use seqmark_exports::sequence::drop_block;
use seqmark_exports::sequence::types::Error;
use seqmark_records::encode;
use seqmark_tables::{FileFacts, former_path};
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
    let settings = || read::<ExtendedJson<Settings>>(body).map(|json| json.0);
    let change: Extended<Change> = match action {
        "reserve" => {
            let request = read::<ReserveRequest>(body)?.named(Name::parse(name)?)?;
            return encode(&match read_query::<ReserveQuery>(query)?.purpose {
                Some(purpose) => ReservationJson::from(store().reserve_for(&request, purpose)?),
                None => store().reserve(&request)?.into(),
            });
        }
        "number" => {
            let key = read::<NumberRequest>(body)?.key.unwrap_or_default();
            return encode(&NumberJson::from(store().keyed_number(&Name::parse(name)?, &key)?));
        }
        "void" => {
            let VoidRequest { number, reason, .. } = read(body)?;
            return encode(&store().void(&Name::parse(name)?, &number, &reason)?);
        }
        "ledger" => return encode(&store().ledger(&Name::parse(name)?, &read_query(query)?)?),
        "check-path" => return seqmark_core::check_path(name).map(|()| String::new()),
        "former-path" => return Ok(former_path(&mut Host).unwrap_or_default()),
        "file" => return read::<FileFacts>(body)?.evidence().map(Host::set_file).map(|()| String::new()),
        "describe" => return encode(&ExtendedJson::of(&store().describe(&Name::parse(name)?)?, now())),
        "list" => return encode(&list_after(&Name::fold(name))?),
        "recover" => {
            let recovered = store().recover(read::<RecoverRequest>(body)?.margin)?;
            return encode(&RecoveredJson::from(recovered));
        }
        "undelete" => return encode(&ExtendedJson::changed(&store().undelete(&Name::parse(name)?)?, now())),
        "upgrade" => return encode(&Upgraded::from(store().upgrade()?)),
        "create" => settings()?.try_map(|settings| settings.options().map(Change::Create))?,
        "alter" => settings()?.try_map(|settings| settings.alteration(&Name::parse(name)?))?,
        "advance" => Change::Advance(read::<AdvanceRequest>(body)?.try_into()?).into(),
        "restart" => Change::from(read::<RestartRequest>(body)?).into(),
        "delete" => Change::Delete.into(),
        _ => return Err(Code::Invalid.error(format!("there is no action {action:?}"))),
    };
    let outcome = store().change(&Name::parse(name)?, &change);
    // `unavailable` leaves it open whether the change was made.
    if outcome.as_ref().err().is_none_or(|error| error.code == Code::Unavailable) {
        drop_block(name);
    }
    encode(&ExtendedJson::changed(&outcome?, now()))
}

fn list_after(key: &str) -> Result<ExtendedPage> {
    let (mut page, now) = (ExtendedPage::default(), now());
    store().each_sequence(&mut |sequence| {
        page.total += 1;
        page.sequences.extend((sequence.name.key() > key).then(|| ExtendedJson::of(&sequence, now)));
        Ok(())
    })?;
    Ok(page)
}
