//! `seqmark export`.

use anyhow::Result;
use jiff::Timestamp;
use seqmark_api::SequenceJson;
use seqmark_formats::{csv, definitions};

use crate::output::{Listing, Output, print_spool, say, spool, spool_error};
use crate::store::Location;

pub fn table(at: &Location, output: Output) -> Result<()> {
    let (mut json, mut kept, now) = (Listing::new(output, [])?, spool(), Timestamp::now());
    let mut rows = csv::Writer::new(&mut kept)?;
    at.existing()?.each_sequence(&mut |sequence| {
        sequence.definition.check_known(&sequence.name)?;
        if sequence.kind().counter().is_some() {
            say(format_args!(
                "{} is as Seqmark last saw its counter, and others may have gone on. To take it over, first run `alter --no-counter`.",
                sequence.name
            ));
        }
        if output.json { json.push(&SequenceJson::new(&sequence, now), || []) } else { rows.write(&sequence).map_err(spool_error) }
    })?;
    say(
        "Deleted names are left out, with their tidemarks. To move a whole store, use `backup` and `restore`.",
    );
    if output.json {
        return json.print(true);
    }
    print_spool(kept)
}

pub fn definitions(at: &Location) -> Result<()> {
    let (store, mut kept) = (at.existing()?, spool());
    store.each_sequence(&mut |sequence| {
        sequence.definition.check_known(&sequence.name)?;
        definitions::write_sequence(&mut kept, &sequence).map_err(spool_error)
    })?;
    definitions::write_rules(&mut kept, &store.rules()?)?;
    say(
        "This has no tidemarks, so in another store each sequence would start again. To move a store, use `backup` and `restore`.",
    );
    print_spool(kept)
}
