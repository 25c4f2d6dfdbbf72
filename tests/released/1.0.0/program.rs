//! A program that uses the Rust names in the manual of 1.0.0. It must compile and pass as it is.

use seqmark_embed::{Grant, Handle, Options, Result, Seqmark, wasmtime_48};
use seqmark_tests::{ADMIN_TOKEN, Sandbox, in_repository};

#[test]
fn it_embeds() -> Result<()> {
    let home = Sandbox::default();
    assert!(Seqmark::open(home.store()).is_err());
    let ids = Seqmark::open_or_create(home.store())?;
    ids.create_if_missing("orders", Options::default())?;
    assert_eq!(ids.next_value("orders")?, 1);
    let mut handle: Handle = ids.clone().handle("orders")?;
    assert_eq!(std::thread::spawn(move || handle.next_value()).join().expect("no panic")?, 2);

    ids.create_if_missing("even", Options { start: Some(10), step: Some(2), ..Options::default() })?;
    let own = Seqmark::builder().component(in_repository("guest/dist/seqmark.wasm")).open(home.store())?;
    assert_eq!((own.next_value("even")?, own.next_value("even")?), (10, 12));

    let (_, engine): (Grant, _) = (ids.grant(["events.*"])?, wasmtime::Engine::default());
    assert!(wasmtime_48::add_to_linker(&mut wasmtime::component::Linker::new(&engine), |it| it).is_ok());
    assert!(
        wasmtime_48::add_to_linker_async(&mut wasmtime::component::Linker::new(&engine), |it| it).is_ok()
    );
    Ok(())
}

#[test]
fn it_uses_a_server() -> Result<()> {
    let home = Sandbox::default();
    let server = home.serve("");
    let ids = Seqmark::builder().token(ADMIN_TOKEN).open(&server.url)?;
    ids.create_if_missing("orders", Options::default())?;
    assert_eq!(ids.next_value("orders")?, 1);
    Ok(())
}
