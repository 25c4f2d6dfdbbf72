//! A server on a real disk that fills up: a small tmpfs, in a mount namespace of its own.

use std::fs;

use seqmark_tests::{ADMIN_TOKEN, Sandbox, program};

#[test]
fn blocks_in_memory_serve_through_a_full_disk_and_the_server_recovers() {
    let home = Sandbox::default();
    fs::create_dir(home.path("disk")).unwrap();
    let script = r#"mount -t tmpfs -o size=4m none disk && SEQMARK_HOME=$PWD/disk exec "$0" serve --listen 127.0.0.1:0"#;
    let mut command = home.command("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script])
        .arg(program("seqmark"))
        .env("SEQMARK_ADMIN_TOKEN", ADMIN_TOKEN);
    let server = home.serve_by(&mut command);
    server.create(r#"{"name": "orders", "block_size": 50}"#);
    assert_eq!(server.next("orders"), 1);

    let filler = format!("/proc/{}/cwd/disk/filler", server.process.0.id());
    assert_eq!(fs::write(&filler, vec![1; 8 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    assert!((2..=50).all(|id| server.next("orders") == id));
    // The log's last page may have room for a commit, but not for many.
    let refusal = (0..200)
        .map(|_| server.call("POST /v1/sequences/orders/next", ""))
        .find(|answer| answer.status != 200);
    assert!(refusal.unwrap().refused(503, "unavailable").contains("full"));
    assert!(server.call("GET /metrics", "").text.contains("seqmark_store_up 0"));

    fs::remove_file(filler).unwrap();
    let shown = server.call("GET /v1/sequences/orders", "").json(200);
    assert_eq!(shown["tidemark"], shown["last_issued"]);
    assert_eq!(server.next("orders").to_string(), shown["next"]);
}
