//! A program written against the Rust APIs of 1.0.0. It must compile and pass as it is.

use std::time::Duration;

use seqmark_client as client;
use seqmark_client::{Admin, Operations};
use seqmark_embed::*;
use seqmark_tests::{ADMIN_TOKEN, Sandbox, in_repository};

/// A store of one's own.
struct Sevens;

impl Reserve for Sevens {
    fn reserve(&self, request: &Request) -> Result<Reservation> {
        let first = request.seen.map_or(7, |Position { tidemark, .. }| tidemark + 7);
        let block = Block::new(first, 7, request.need.get())?;
        Ok(Reservation { block, generation: 0, auto: false, layout: None })
    }
}

#[test]
fn it_embeds() -> Result<()> {
    let home = Sandbox::default();
    let missing: Error = Seqmark::open(home.store()).err().expect("there is no store yet");
    assert!(missing.code == Code::NotFound && !missing.message.is_empty());
    let ids = Seqmark::open_or_create(home.store())?;
    let options = Options {
        start: Some(10),
        step: Some(2),
        min: Some(0),
        max: Some(1_000),
        cycle: Some(false),
        block_size: Some(BlockSize::Fixed(Count::new(5)?)),
        description: Some("Orders".into()),
        warn_at: Some(Some(900)),
        ..Options::default()
    };
    let created: Sequence = ids.create_if_missing("orders", options)?;
    assert_eq!((created.name.as_str(), created.next, created.tidemark), ("orders", Some(10), None));
    assert_eq!((ids.next_value("orders")?, ids.current_value("orders")), (10, Some(10)));
    let block: Block = ids.next_block("orders", 2)?;
    assert_eq!((block.first(), block.step(), block.count(), block.last()), (12, 2, 2, 14));
    ids.drop_block("orders");
    let mut handle: Handle = ids.clone().handle("orders")?;
    assert_eq!(std::thread::spawn(move || handle.next_value()).join().expect("no panic")?, 20);

    let options = Options { block_size: Some(BlockSize::Auto), ..Options::default() };
    for (change, next) in [
        (Change::Advance(Target::To(100)), 100),
        (Change::Advance(Target::Past(200)), 202),
        (Change::Alter { options, version: None }, 202),
        (Change::Restart { at: Some(50), allow_reuse: true }, 50),
    ] {
        let Outcome { sequence, .. } = ids.change("orders", &change)?;
        assert_eq!((sequence.next, ids.describe("orders")?.next), (Some(next), Some(next)));
    }
    ids.change("orders", &Change::Delete)?;

    let timed =
        Options { kind: Some(Kind::Time), datacenter: Some(1), worker: Some(2), ..Options::default() };
    let layout: Option<Layout> = ids.change("events", &Change::Create(timed))?.sequence.definition.layout;
    let Parts { datacenter, worker, .. } = layout.expect("it has one").decode(ids.next_value("events")?)?;
    assert_eq!((datacenter, worker), (1, 2));

    let builder: Builder = Seqmark::builder().component(in_repository("guest/dist/seqmark.wasm"));
    assert_eq!(builder.fetch_ahead(false).create_store(false).over(Sevens)?.next_value("any")?, 7);

    let (_, engine): (Grant, _) = (ids.grant(["events.*"])?, wasmtime::Engine::default());
    assert!(wasmtime_48::add_to_linker(&mut wasmtime::component::Linker::new(&engine), |it| it).is_ok());
    assert!(
        wasmtime_48::add_to_linker_async(&mut wasmtime::component::Linker::new(&engine), |it| it).is_ok()
    );
    Ok(())
}

#[test]
fn it_uses_a_server() -> client::Result<()> {
    let home = Sandbox::default();
    let (server, name) = (home.serve(""), client::Name::parse("orders")?);
    let mut settings = client::Settings::from_environment();
    (settings.token, settings.ca_file) = (Some(ADMIN_TOKEN.into()), None);
    settings.timeout = Duration::from_secs(60);
    let admin: client::Client = client::connect(&server.url, &settings)?.with_rounds(2);
    let options = Options { block_size: Some(BlockSize::parse("1")?), ..Options::default() };
    admin.change(&name, &client::Change::Create(options))?;
    assert_eq!((admin.next_value(&name)?, admin.next_block(&name, Count::new(3)?)?.last()), (1, 4));
    assert_eq!(admin.reserve(&Request::exactly(name.clone(), Count::ONE))?.block.first(), 5);
    assert_eq!((admin.describe(&name)?.tidemark, admin.list()?.len()), (Some(5), 1));
    assert_eq!((admin.page(&client::ListQuery::default())?.total, admin.server()?.sequences), (1, 1));
    assert!(admin.usage(&name)?.minutes.iter().map(|bucket| bucket.count).sum::<u64>() <= 5);

    let mut rules: client::Rules = admin.rules()?;
    rules.list.push(client::Rule::new(client::Pattern::parse("tmp.*")?, true).with(Some(40), None));
    admin.set_rules(&rules)?;
    let secret = admin.create_token(&client::Token::new("shop", client::Role::Issuer, &["tmp.*"]))?.token;
    assert_eq!(Seqmark::builder().token(&secret).open(&server.url)?.next_value("tmp.a")?, 40);
    assert!(admin.tokens()?.iter().any(|token| token.name == "shop"));
    admin.revoke_token(&client::Name::parse("shop")?)?;
    let revoked = client::connect(&server.url, &client::Settings::with_token(secret))?;
    assert_eq!(revoked.next_value(&name).map_err(|error| error.code), Err(client::Code::Denied));
    assert_eq!(admin.audit(&client::AuditQuery { limit: Some(2), ..Default::default() })?.len(), 2);

    let import = client::Import::counting_from(name, Some(900));
    assert_eq!(admin.import(&[import], 0, false)?.sequences[0].name, "orders");
    assert_eq!(admin.restore(&admin.backup()?, None)?.unchanged, 2);
    assert_eq!(Seqmark::builder().over_managed(admin)?.describe("orders")?.next, Some(900));
    Ok(())
}
