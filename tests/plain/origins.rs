//! `serve --allow-origin`. A real browser tries it in `tests/hosts/node`.

use seqmark_tests::{ADMIN_TOKEN, Sandbox};

#[test]
fn only_the_origins_that_are_given_may_read_a_reply_and_each_needs_a_token() {
    let home = Sandbox::default();
    let server = home.serve("--allow-origin HTTPS://Shop.Example:443/ --allow-origin http://localhost:5173");
    server.create(r#"{"name": "a"}"#);
    let bearer = format!("Bearer {ADMIN_TOKEN}");
    for (origin, is_allowed) in [
        ("https://shop.example", true),
        ("http://localhost:5173", true),
        ("http://shop.example", false),
        ("https://shop.example.org", false),
        ("null", false),
    ] {
        for (method, header, status) in [
            ("OPTIONS", ("access-control-request-method", "POST"), if is_allowed { 204 } else { 401 }),
            ("POST", ("authorization", &*bearer), 200),
            ("POST", ("accept", "*/*"), 401),
        ] {
            let reply =
                server.send(&format!("{method} /v1/sequences/a/next"), &[("origin", origin), header], "");
            let granted =
                reply.headers.get("access-control-allow-origin").map(|value| value.to_str().unwrap());
            assert_eq!(
                (reply.status, granted),
                (status, is_allowed.then_some(origin)),
                "{method} from {origin}"
            );
        }
    }
    for text in ["*", "shop.example", "https://*.example", "https://shop.example/cart", "null"] {
        home.run(&format!("serve --allow-origin {text}")).fails(2, "is not an origin");
    }
}
