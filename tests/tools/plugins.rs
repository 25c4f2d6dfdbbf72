//! Plugins in JavaScript and Python, built against the binary WIT package, in a Rust host.

use std::fs;

use seqmark_embed::{Grant, Options, Seqmark, wasmtime_48};
use seqmark_tests::{Ran, Sandbox, in_repository, prepared};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine, OptLevel, RegallocAlgorithm, Store};

/// `build` makes `plugin.wasm` from the folder `wit`.
fn check(source: &str, build: impl FnOnce(&Sandbox) -> Ran) {
    let home = Sandbox::default();
    fs::create_dir_all(home.path("wit/deps")).unwrap();
    for (from, to) in [
        ("tests/components/plugin/wit/plugin.wit", "wit"),
        ("guest/dist/seqmark-plugin.wit.wasm", "wit/deps"),
        (source, ""),
    ] {
        let from = in_repository(from);
        fs::copy(&from, home.path(to).join(from.file_name().unwrap())).unwrap();
    }
    build(&home).ok();

    let ids = Seqmark::open_or_create(home.store()).unwrap();
    for sequence in ["shop.orders", "payroll"] {
        ids.create_if_missing(sequence, Options { start: Some((1 << 53) + 1), ..Options::default() })
            .unwrap();
    }
    // Each has a whole interpreter in it.
    let mut quick = Config::new();
    quick.cranelift_opt_level(OptLevel::None).cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
    let engine = Engine::new(&quick).unwrap();
    let mut linker = Linker::<Grant>::new(&engine);
    wasmtime_48::add_to_linker(&mut linker, |grant| grant).unwrap();
    let plugin = Component::from_file(&engine, home.path("plugin.wasm")).unwrap();
    let place_order = |sequence| {
        let mut store = Store::new(&engine, ids.grant(["shop.*"]).unwrap());
        let instance = linker.instantiate(&mut store, &plugin).unwrap();
        let export = instance.get_typed_func::<_, (Result<String, String>,)>(&mut store, "place-order");
        export.unwrap().call(&mut store, (sequence, "tea")).unwrap().0.unwrap_or_else(|error| error)
    };
    assert_eq!(
        ["shop.orders", "payroll", "SHOP.orders", "shop.other"].map(place_order),
        [
            "order 9007199254740993: tea",
            "this plugin may not use \"payroll\"",
            "order 9007199254740994: tea",
            "there is no sequence \"shop.other\"; create it first"
        ]
    );
    ids.create_if_missing_with("shop.receipts", &[("format", "R-{n}"), ("ledger", "true")]).unwrap();
    let mut store = Store::new(&engine, ids.grant(["shop.*"]).unwrap());
    let instance = linker.instantiate(&mut store, &plugin).unwrap();
    let receipt = instance.get_typed_func::<_, (Result<String, String>,)>(&mut store, "receipt").unwrap();
    let numbers =
        ["a", "b", "a"].map(|order| receipt.call(&mut store, ("shop.receipts", Some(order))).unwrap().0);
    assert_eq!(numbers.map(Result::unwrap), ["R-1", "R-2", "R-1"]);
}

#[test]
fn one_from_componentize_js_draws_within_its_grant() {
    check("tests/hosts/node/plugin.js", |home| {
        let line = "componentize plugin.js --wit wit --world-name plugin --disable all --out plugin.wasm";
        // It loses its own files if they are inside the working folder.
        let scratch = Sandbox::default();
        Ran::of(home.node("node_modules/.bin/jco").args(line.split(' ')).env("TMPDIR", scratch.path("")))
    });
}

#[test]
fn one_from_componentize_py_draws_within_its_grant() {
    check("tests/hosts/python/plugin/app.py", |home| {
        let line = "--wit-path wit --world plugin componentize --stub-wasi app --output plugin.wasm";
        Ran::of(
            home.command(prepared("SEQMARK_TEST_PYTHON").join("bin/componentize-py")).args(line.split(' ')),
        )
    });
}
