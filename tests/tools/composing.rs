//! The recipes of docs/composing.md, run as they are written.

use std::fs;

use seqmark_tests::{Ran, Running, Sandbox, eventually, free_port, in_repository};

use crate::guides::shell;
use crate::manual::{blocks, page};

fn recipe(place: usize) -> String {
    blocks(&page("docs/composing.md"), "sh").nth(place).unwrap().into()
}

fn with_components() -> Sandbox {
    let home = Sandbox::default();
    for file in ["guest/dist/seqmark-http.wasm", "tests/components/shop.wasm"].map(in_repository) {
        fs::copy(&file, home.path("").join(file.file_name().unwrap())).unwrap();
    }
    home
}

fn await_port(port: u16) {
    eventually("it listens", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());
}

fn get(home: &Sandbox, port: u16, path: &str) -> String {
    Ran::of(home.command("curl").args(["-sS", &format!("http://127.0.0.1:{port}{path}")])).ok()
}

#[test]
fn a_composed_application_draws_under_wasmtime_serve() {
    let home = with_components();
    let server = home.serve("");
    server.create(r#"{"name": "orders"}"#);
    server.create(r#"{"name": "receipts", "format": "R-{n}", "ledger": true}"#);
    Ran::of(&mut shell(&home, &recipe(0))).ok();
    let token = server.issuer("shop");
    let serve = |line: String| {
        // The tests' own CLI is built without that allocator.
        let (line, port) = (line.replace(" serve ", " serve -O pooling-allocator=n "), free_port());
        let mut command = shell(&home, &format!("exec {}", line.replace("8080", &port.to_string())));
        (Running::start(command.env("SEQMARK_URL", &server.url).env("SEQMARK_TOKEN", &token)), port)
    };
    let short_lived = format!("{} app.wasm", recipe(1).split_once('\\').unwrap().0);
    let [(_first, kept), (_second, dropped)] = [recipe(1), short_lived].map(serve);
    [kept, dropped].into_iter().for_each(await_port);
    let three = |port| [(); 3].map(|()| get(&home, port, "/orders").parse::<i64>().unwrap());
    assert_eq!(three(dropped), [1, 2, 3]);
    server.call("PATCH /v1/sequences/orders", r#"{"block_size": 100, "start": 1001}"#).json(200);
    assert_eq!(three(dropped), [1001, 1101, 1201]);
    assert_eq!(three(kept), [1301, 1302, 1303]);
    let receipts = [(kept, "a"), (dropped, "b"), (dropped, "a")];
    assert_eq!(
        receipts.map(|(port, order)| get(&home, port, &format!("/receipts/{order}"))),
        ["R-1", "R-2", "R-1"]
    );
    drop(server);
    assert!(get(&home, dropped, "/orders").contains("Unavailable"));
}

#[test]
fn a_component_goes_to_a_registry_and_comes_back() {
    let (home, port) = (with_components(), free_port());
    let address = format!("127.0.0.1:{port}");
    let settings = format!(
        "{{version: 0.1, log: {{level: error, accesslog: {{disabled: true}}}}, storage: {{filesystem: {{rootdirectory: {:?}}}}}, http: {{addr: {address:?}}}}}",
        home.path("registry")
    );
    let _registry = Running::start(
        home.command("docker-registry").arg("serve").arg(home.write("registry.yml", settings)),
    );
    await_port(port);
    let script = recipe(2).replace("registry.example", &format!("--insecure {address} {address}"));
    Ran::of(shell(&home, &script).env("HOME", home.path(""))).ok();
    assert!(fs::read(home.path("pulled.wasm")).unwrap() == fs::read(home.path("seqmark-http.wasm")).unwrap());
    let url = format!("http://{address}/v2/shop/seqmark-http/manifests/{}", env!("CARGO_PKG_VERSION"));
    let accept = "Accept: application/vnd.oci.image.manifest.v1+json";
    let manifest: serde_json::Value =
        Ran::of(home.command("curl").args(["-sSH", accept, &url])).ok().parse().unwrap();
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
}
