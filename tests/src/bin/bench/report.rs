//! Printing figures beside their targets.

use crate::load::Load;

pub enum Goal {
    AtLeast(f64),
    AtMost(f64),
}

fn verdict(value: f64, goal: &Goal) -> String {
    let (sign, bound, met) = match *goal {
        Goal::AtLeast(bound) => (">=", bound, value >= bound),
        Goal::AtMost(bound) => ("<=", bound, value <= bound),
    };
    format!("target {sign} {bound}: {}", if met { "met" } else { "MISSED" })
}

pub fn ratio(what: &str, ours: f64, theirs: f64, goal: Goal) {
    println!("  {what}: {ours:.1} / {theirs:.1} = {:.2} ({})", ours / theirs, verdict(ours / theirs, &goal));
}

pub fn figure(what: &str, value: f64, goal: Goal) {
    println!("  {what}: {value:.2} ({})", verdict(value, &goal));
}

/// The ratio of two rates, and the latencies of both.
pub fn loads(what: &str, ours: Load, theirs: Load, goal: Goal) {
    ratio(&format!("{what}, requests/s"), ours[0], theirs[0], goal);
    println!("    p50, µs: {:.0} / {:.0}; p99, µs: {:.0} / {:.0}", ours[1], theirs[1], ours[2], theirs[2]);
}
