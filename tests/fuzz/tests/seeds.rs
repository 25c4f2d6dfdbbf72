//! Each target on its seeds, and on seeded mutations of them.

use std::fs;
use std::path::Path;

const MUTATIONS: usize = 2_000;

#[test]
fn seeds_and_their_mutations_are_handled() {
    let mut rng = fastrand::Rng::with_seed(11);
    for (target, check) in seqmark_fuzz::TARGETS {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("seeds").join(target);
        let mut seeds: Vec<_> =
            fs::read_dir(folder).unwrap().map(|file| fs::read(file.unwrap().path()).unwrap()).collect();
        seeds.sort();
        let mutate = |_| {
            let (mut input, other) = (rng.choice(&seeds).unwrap().clone(), rng.choice(&seeds).unwrap());
            for _ in 0..rng.u8(1..4) {
                let (at, from) = (rng.usize(..=input.len()), rng.usize(..other.len()));
                let cut = at..(at + rng.usize(..6)).min(input.len());
                input.splice(cut, other[from..].iter().copied().take(rng.usize(..12)));
            }
            input
        };
        for input in seeds.iter().cloned().chain((0..MUTATIONS).map(mutate)) {
            assert!(std::panic::catch_unwind(|| check(&input)).is_ok(), "{target}: {}", input.escape_ascii());
        }
    }
}
