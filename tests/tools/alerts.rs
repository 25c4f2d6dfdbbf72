//! The alert rules in the manual.

use seqmark_tests::{Ran, Sandbox, in_repository};

#[test]
fn each_fires_when_it_should_on_metrics_that_a_server_has() {
    let home = Sandbox::default();
    Ran::of(home.command("promtool").args(["test", "rules"]).arg(in_repository("tests/tools/alerts.yml")))
        .ok();
    let metrics = home.serve("").call("GET /metrics", "").text;
    let rules = std::fs::read_to_string(in_repository("docs/alerts.yml")).unwrap();
    let words = rules.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    for name in words.filter(|word| word.starts_with("seqmark_")) {
        assert!(
            metrics.contains(&format!(
                "# TYPE {} ",
                name.trim_end_matches("_bucket").trim_end_matches("_total")
            )),
            "{name}"
        );
    }
}
