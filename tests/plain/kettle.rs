//! Carte's wire protocol. `tools` has the same with PDI's own HTTP client.

use seqmark_tests::{Answer, Sandbox};

fn seq(answer: Answer) -> (u16, String) {
    assert_eq!(answer.headers["content-type"], "text/xml; charset=UTF-8");
    (answer.status, answer.text.lines().last().unwrap().into())
}

#[test]
fn each_form_of_the_request_gets_all_that_it_asked_for() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "订单 a", "start": 570000, "block_size": 7}"#);
    let name = "name=%E8%AE%A2%E5%8D%95+A";
    for (line, body, value, increment) in [
        (format!("GET /kettle/nextSequence/?{name}"), String::new(), 570_000, 10_000),
        (format!("GET /kettle/nextSequence?{name}&increment=5"), String::new(), 580_000, 5),
        (format!("POST /kettle/nextSequence/?{name}&increment=5&xml=Y"), String::new(), 580_005, 5),
        ("POST /kettle/nextSequence".into(), format!("{name}&increment=1"), 580_010, 1),
    ] {
        assert_eq!(
            seq(server.call(&line, &body)),
            (200, format!("<seq><value>{value}</value><increment>{increment}</increment></seq>"))
        );
    }
    assert_eq!(
        seq(server.call("GET /kettle/status/?xml=Y", "")).1,
        "<serverstatus><statusdesc>Online</statusdesc></serverstatus>"
    );
}

#[test]
fn what_cannot_be_granted_whole_is_an_error_that_reserves_nothing() {
    let home = Sandbox::default();
    let server = home.serve("");
    server.create(r#"{"name": "short", "max": 10}"#);
    server.create(r#"{"name": "odd", "step": 2, "block_size": 100}"#);
    assert_eq!(server.next("odd"), 1);
    for (query, status, cause) in [
        ("name=short&increment=11", 409, "10 IDs left"),
        ("name=short&increment=0", 400, "increment"),
        ("name=short&increment=-5", 400, "increment"),
        ("name=odd&increment=2", 400, "count up by 1"),
        ("increment=2", 400, "`name` is missing"),
        ("name=%E9", 400, "UTF-8"),
        ("name=%3Cvalue%3E1%26", 404, "&lt;value&gt;1&amp;"),
    ] {
        let (found, xml) = seq(server.call(&format!("GET /kettle/nextSequence/?{query}"), ""));
        assert!(
            found == status && xml.starts_with("<seq><error>") && xml.contains(cause),
            "{query}: {found} {xml}"
        );
    }
    assert_eq!((server.next("short"), server.next("odd")), (1, 3));
}

#[test]
fn a_client_with_no_good_password_is_challenged() {
    let home = Sandbox::default();
    let server = home.serve("");
    // cluster:cluster, which is Carte's default.
    for headers in
        [&[][..], &[("authorization", "Basic Y2x1c3RlcjpjbHVzdGVy")], &[("authorization", "Basic !")]]
    {
        let answer = server.send("GET /kettle/status/", headers, "");
        assert_eq!(
            (answer.status, answer.headers["www-authenticate"].to_str().unwrap()),
            (401, "Basic realm=\"Kettle\"")
        );
    }
}
