//! Finding things among many.

use egui::Key;
use seqmark_tests::Sandbox;

use crate::driver::*;

#[test]
fn the_tree_rolls_up_counts_and_warnings_and_its_pattern_is_searched_exported_and_changed() {
    let home = Sandbox::default();
    let rows = (0..60).flat_map(|shop| ["orders", "carts"].map(|kind| format!("Tenant.{shop}.{kind},1\n")));
    home.write("in.csv", format!("name,next\nsubtenant.x,1\nlog_a,1\nlog_b,1\n{}", String::from_iter(rows)));
    for line in ["init", "import csv in.csv", "alter tenant.7.carts --max 2", "next tenant.7.carts -n 2"] {
        home.run(line).ok();
    }
    let (home, _server, mut operator) = connected_in(home, &[r#"{"name": "alone"}"#]);
    operator.sees("Tenant.*; 120 sequences, 1 with a warning").sees("log_*; 2 sequences, 0 with");
    operator
        .clicks("Tenant.*")
        .sees("120 of 124")
        .sees("Tenant.7.*; 2 sequences, 1 with")
        .is_pictured("tree");
    operator
        .clicks("Tenant.7.*")
        .until("it is chosen", |each| each.rows() == ["Tenant.7.carts", "Tenant.7.orders"]);
    operator.fills("Search", "tenant.1*.carts").sees("11 of 124").clicks("Export");
    operator
        .fills("File", home.path("out.csv").to_str().unwrap())
        .hits(Key::Enter)
        .sees("Exported 11 sequences");
    operator
        .clicks("Change many")
        .fills("Block size", "5")
        .clicks("Preview")
        .sees("Sequences to change: 11.");
}

#[test]
fn a_change_of_many_is_one_row_of_the_audit_trail_which_opens() {
    let home = Sandbox::default();
    home.write(
        "in.csv",
        format!("name,next\n{}", String::from_iter((0..1_150).map(|n| format!("s{n:04},1\n")))),
    );
    for line in ["init", "import csv in.csv", "pause --match s000*"] {
        home.run(line).ok();
    }
    let (_home, _server, mut operator) = connected_in(home, &[r#"{"name": "alone"}"#]);
    operator.clicks("Audit trail").sees("1,150 changes at once: import 1,150").is_pictured("audit-folded");
    assert!(
        operator.has_in_order(&["alone", "10 changes at once: pause 10", "import 1,150"])
            && !operator.can("Older")
    );
    operator.clicks("Open 10 changes at once: pause 10").sees("s0009").sees("s0000").sees_no("import");
    operator.hits(Key::Escape).clicks("Open 1,150 changes at once: import 1,150").sees("next: 1");
    let mut seen = std::collections::BTreeSet::new();
    for page in 0..12 {
        operator.until("a new page shows", |each| {
            each.texts().iter().any(|text| text.starts_with("s") && text.len() == 5 && !seen.contains(text))
        });
        seen.extend(operator.texts().into_iter().filter(|text| text.starts_with("s") && text.len() == 5));
        assert_eq!(operator.can("Older"), page < 11);
        (page < 11).then(|| operator.clicks("Older"));
    }
    assert_eq!(seen.len(), 1_150);
}
