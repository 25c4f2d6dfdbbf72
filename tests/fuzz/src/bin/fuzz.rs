//! Has libFuzzer search for an input that breaks the target named in `SEQMARK_FUZZ`. Use `run`.
#![no_main]

use std::sync::LazyLock;

static CHECK: LazyLock<seqmark_fuzz::Check> = LazyLock::new(|| {
    let wanted = std::env::var("SEQMARK_FUZZ").unwrap_or_default();
    seqmark_fuzz::TARGETS.iter().find(|(name, _)| *name == wanted).expect("SEQMARK_FUZZ names a target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| CHECK(input));
