//! Each row of the table of settings reaches every place that it should.

use seqmark_core::KindName;
use seqmark_core::{Admin, SETTINGS, Setting, Takes};
use seqmark_tests::{Sandbox, name};

/// A value that is not the default.
fn sample(setting: &Setting) -> &'static str {
    match setting.takes {
        _ if setting.key == "format" => "A{n}",
        _ if setting.key == "time_zone" => "Asia/Tokyo",
        _ if setting.key == "year_starts" => "04-01",
        _ if setting.key == "closed_through" => "2020-12-31",
        Takes::Switch => "true",
        Takes::Time => "1500000000000",
        Takes::Choice(choices) => choices[1].0,
        Takes::Feeds => "t.id in /nowhere/shop.db",
        _ => "7",
    }
}

#[test]
fn each_is_a_flag_a_member_a_column_and_a_line_of_the_audit_trail() {
    let (home, other) = (Sandbox::default(), Sandbox::default());
    let server = home.serve("");
    let schemas = &server.call("GET /openapi.json", "").json(200)["components"]["schemas"];
    for setting @ Setting { key, .. } in SETTINGS {
        let (value, is_timed) = (sample(setting), !setting.suits(KindName::Plain));
        let (flag, member) = match setting.takes {
            Takes::Switch => (setting.flag(), true.into()),
            Takes::Feeds => (
                "feeds /nowhere/shop.db --feeds-column t.id".into(),
                serde_json::json!([{"url": "/nowhere/shop.db", "column": "t.id"}]),
            ),
            _ => (format!("{}={value}", setting.flag()), value.into()),
        };
        let needed = match *key {
            _ if is_timed => Some(("kind", "time")),
            "reset" | "year_starts" => Some(("format", "{year}-{n}")),
            "closed_through" => Some(("ledger", "true")),
            _ => None,
        };
        let more =
            needed.map(|(key, value)| format!("--{key} {value}")).unwrap_or_default().replace(" true", "");
        home.run(&format!("create flag.{key} --{flag} {more}")).ok();
        let mut body = serde_json::json!({"name": format!("json.{key}")});
        needed
            .inspect(|(key, value)| body[key] = if *value == "true" { true.into() } else { (*value).into() });
        body[key] = member;
        let text = |json: &serde_json::Value| json[key].to_string().replace('"', "");
        assert_eq!(text(&server.create(&body.to_string())), text(&body));
        assert!(home.run(&format!("audit flag.{key}")).ok().contains(&format!("{key}: {value}")), "{key}");
        assert!(
            ["Sequence", "Settings"].iter().all(|schema| schemas[schema]["properties"][key].is_object()),
            "{key}"
        );
    }
    let copy = other.serve("");
    let imported = home.seqmark(&format!("import csv all.csv --store {}", copy.url));
    home.write("all.csv", home.run("export").ok());
    seqmark_tests::Ran::of({ imported }.env("SEQMARK_TOKEN", seqmark_tests::ADMIN_TOKEN)).ok();
    for (setting, way) in SETTINGS.iter().flat_map(|setting| [(setting, "flag"), (setting, "json")]) {
        let sequence = copy.client().describe(&name(&format!("{way}.{}", setting.key))).unwrap();
        assert_eq!(
            sequence.definition.options().get(setting).as_deref(),
            Some(sample(setting)),
            "{}",
            setting.key
        );
    }
}

#[test]
fn a_paused_sequence_refuses_through_every_change_until_it_is_switched_back() {
    let home = Sandbox::default();
    let server = home.serve("");
    home.run("create a --block-size 100").ok();
    assert_eq!(server.next("a"), 1);
    server.call("PATCH /v1/sequences/a", r#"{"paused": "yes"}"#).refused(400, "invalid");
    server.call("PATCH /v1/sequences/a", r#"{"paused": true}"#).json(200);
    server.call("POST /v1/sequences/a/next", "").refused(403, "denied");
    for line in
        ["backup saved", "restart a --at 500 --allow-reuse", "alter a --step 2", "delete a", "restore saved"]
    {
        home.run(line).ok();
        assert_eq!(home.run("next a").err.contains("is paused"), line != "delete a", "{line}");
    }
    home.run("alter a --no-paused").ok();
    assert!(server.call("GET /v1/sequences/a", "").json(200).get("paused").is_none());
    assert_eq!(server.next("a"), 500);
}
