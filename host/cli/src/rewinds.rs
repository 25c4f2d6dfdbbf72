//! `seqmark rewinds`, and `advance --dismiss-rewind`.

use anyhow::Result;
use seqmark_api::{Dismissal, Rewind};

use crate::output::{Output, cells, lines, say, table};
use crate::store::Location;

pub fn list(at: &Location, output: Output) -> Result<()> {
    let page = at.existing()?.rewinds()?;
    let row = |each: &Rewind| {
        let state = if each.exists { "refusing" } else { "missing" };
        cells![each.name, state, each.tidemark.0, each.reported_by.clone().unwrap_or("-".into())]
    };
    output.either(&page, || {
        table(["NAME", "SEQUENCE", ">RESERVED THROUGH", "REPORTED BY"], page.rewinds.iter().map(row))
    })?;
    if page.total > page.rewinds.len() as u64 {
        say(format_args!("These are the first {} of {}.", page.rewinds.len(), page.total));
    }
    Ok(())
}

pub fn dismiss(at: &Location, output: Output, dismissal: &Dismissal) -> Result<()> {
    let dismissed = at.existing()?.dismiss_rewinds(dismissal)?;
    output.either(&dismissed, || lines([dismissed.summary()]))
}
