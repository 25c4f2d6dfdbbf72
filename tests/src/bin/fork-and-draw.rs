//! Draws, forks, and prints what each way of drawing gives in the child and then in the parent.
//! It is a program of its own because a test's process has other threads.

use seqmark_core::{Count, Request, Reserve, Result};
use seqmark_drivers::{Database, IfMissing};
use seqmark_embed::Seqmark;
use seqmark_tests::name;

fn show(way: &str, drawn: Result<i64>) {
    println!("{way}: {}", drawn.map_or_else(|error| error.message, |id| id.to_string()));
}

fn main() -> Result<()> {
    let [store, file] = [1, 2].map(|place| std::env::args().nth(place).expect("a store, and a file"));
    let (ids, database) = (Seqmark::open(&store)?, Database::open(file, IfMissing::Fail)?);
    let mut handle = ids.handle("a")?;
    // Enough for the handle to hold IDs, and for a block to be on its way.
    (0..100_000).try_for_each(|_| handle.next_value().map(drop))?;
    // SAFETY: the child ends when `main` does, and the parent waits for it.
    let child = unsafe { libc::fork() };
    if child != 0 {
        let mut status = -1;
        // SAFETY: `status` outlives the call.
        assert_eq!((unsafe { libc::waitpid(child, &raw mut status, 0) }, status), (child, 0));
    }
    show("handle", handle.next_value());
    show("value", ids.next_value("a"));
    show("block", ids.next_block("a", 2).map(|block| block.first()));
    show("store", database.reserve(&Request::exactly(name("b"), Count::ONE)).map(|got| got.block.first()));
    ids.drop_block("a");
    show("anew", Seqmark::open(&store).and_then(|ids| ids.next_value("a")));
    Ok(())
}
