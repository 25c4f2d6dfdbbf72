//! Draws that fail, on the overview.

use egui::Key;
use seqmark_tests::ADMIN_TOKEN;

use crate::driver::*;

#[test]
fn each_cause_shows_with_its_caller_and_its_remedy_is_one_click_away() {
    let (home, server, mut operator) =
        connected(&[r#"{"name": "full", "min": 0, "start": 1, "max": 1}"#, r#"{"name": "a"}"#]);
    let (other, shop, till) = (home.serve(""), server.issuer("shop"), server.issuer("till"));
    let status =
        |token: &str, name| other.call_as(token, &format!("POST /v1/sequences/{name}/next"), "").status;
    server.call("PATCH /v1/tokens/till", r#"{"suspended": true}"#).json(200);
    assert_eq!(["full", "full", "full", "ordres"].map(|name| status(&shop, name)), [200, 409, 409, 404]);
    assert_eq!([status(&till, "a"), status("revoked", "a")], [403, 401]);

    operator.clicks("Overview").sees("2 draws by shop failed").sees("is suspended").sees("no valid token");
    operator.sees("Plot of the refusals").sees("Plot of the rate").is_pictured("failures");
    assert!(operator.has_in_order(&["Exhausted", "It has never been backed up"]));
    operator
        .clicks("Last day")
        .sees("Draws refused in each hour")
        .sees("Plot of the refusals, whose peak is");
    operator.clicks("Create ordres");
    assert_eq!(operator.value_of("Name"), "ordres");
    operator.hits(Key::Escape).clicks("Make room full").fills("Max", "100").clicks("Save").sees("Altered");
    operator
        .clicks("Overview")
        .sees_no("Exhausted")
        .sees("None has failed since")
        .clicks("Edit token till")
        .sees("Save limits");
    assert_eq!(server.next("full"), 2);
}

#[test]
fn what_is_stale_says_so_and_nothing_claims_to_be_ready() {
    let (home, server, _) = connected(&[r#"{"name": "a"}"#]);
    let mut operator = Operator::start(with_token(&home, &server.url, ADMIN_TOKEN));
    operator.sees("1 of 1").sees("Ready.");
    drop(server);
    operator.sees("What you see is").sees("Not known").sees_no("1 of 1").sees_no("Ready.");
    operator.clicks("Is the store lost?").sees("Where the store is, or was").sees("The store is sound");
}
