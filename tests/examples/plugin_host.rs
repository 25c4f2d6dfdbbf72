//! A host that gives IDs to short-lived plugins. The plugin is in `tests/components/plugin`.

use seqmark_embed::{Grant, Options, Seqmark};
use wasmtime::component::{Component, Linker};
use wasmtime::{Engine, Store};

/// For whichever release of wasmtime this crate has.
mod imports {
    seqmark_embed::plugin_imports!();
}

fn place_orders() -> wasmtime::Result<Vec<Result<String, String>>> {
    let folder = tempfile::tempdir()?;
    let ids = Seqmark::open_or_create(folder.path().join("ids.db"))?;
    ids.create_if_missing("shop.orders", Options::default())?;

    let engine = Engine::default();
    let mut linker = Linker::<Grant>::new(&engine);
    imports::add_to_linker(&mut linker, |grant| grant)?;
    let plugin = Component::from_binary(&engine, include_bytes!("../components/plugin.wasm"))?;

    let mut receipts = Vec::new();
    for (sequence, item) in [("shop.orders", "tea"), ("shop.orders", "cake"), ("payroll", "a raise")] {
        // A new instance each time. They share the host's block, so they leave no gaps.
        let mut store = Store::new(&engine, ids.grant(["shop.*"])?);
        let instance = linker.instantiate(&mut store, &plugin)?;
        let place_order =
            instance.get_typed_func::<_, (Result<String, String>,)>(&mut store, "place-order")?;
        receipts.push(place_order.call(&mut store, (sequence, item))?.0);
    }
    Ok(receipts)
}

fn main() -> wasmtime::Result<()> {
    place_orders()?.iter().for_each(|receipt| println!("{receipt:?}"));
    Ok(())
}

#[test]
fn plugins_share_a_holder_and_keep_to_their_names() {
    let receipts = place_orders().unwrap();
    assert_eq!(receipts[..2], [Ok("order 1: tea".into()), Ok("order 2: cake".into())]);
    assert!(receipts[2].as_ref().unwrap_err().contains("may not use"), "{receipts:?}");
}
