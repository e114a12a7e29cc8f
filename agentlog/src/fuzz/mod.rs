//! The parsers of untrusted input, as `fuzz/` and the property tests below both drive them.

mod evidence;
mod messages;
mod records;

use std::fs;
use std::path::Path;

pub use evidence::{BUNDLE, LEDGER};
pub use messages::HOOK;
pub use records::{DNS, RECORDS, TLS};

pub struct Target {
    /// Says whether the input was understood, and panics if anything that must hold does not.
    pub parse: fn(&[u8]) -> bool,
    /// Inputs that are understood, to start from.
    seeds: fn() -> Vec<Vec<u8>>,
}

impl Target {
    pub fn write_seeds(&self, corpus: &Path) -> std::io::Result<()> {
        fs::create_dir_all(corpus)?;
        let mut seeds = (self.seeds)().into_iter().enumerate();
        seeds.try_for_each(|(number, seed)| fs::write(corpus.join(format!("seed-{number}")), seed))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::{Config, RngSeed, TestRunner};

    use super::*;

    const CASES: u32 = 1000;

    /// Where to cut, how many bytes to take out, and what to put in their place.
    type Edit = (Index, usize, Vec<u8>);

    fn edit() -> impl Strategy<Value = Edit> {
        let byte = prop_oneof![any::<u8>(), select(&b"\0\x01\x7f\x80\xff\n\"\\/.*~'$("[..])];
        let bytes = prop::collection::vec(byte, 0..9);
        // Most edits keep the length, so that what follows is still where the parser expects it.
        (any::<Index>(), prop::option::weighted(0.2, 0..64_usize), bytes)
            .prop_map(|(at, removed, bytes)| (at, removed.unwrap_or(bytes.len()), bytes))
    }

    fn survives_damage(target: &Target) {
        let seeds = (target.seeds)();
        for (number, seed) in seeds.iter().enumerate() {
            assert!((target.parse)(seed), "seed {number} no longer reaches the parser");
        }
        let config = Config {
            cases: CASES,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let damaged = (any::<Index>(), prop::collection::vec(edit(), 1..4));
        let outcome = TestRunner::new(config).run(&damaged, |(seed, edits)| {
            let mut bytes = seed.get(&seeds).clone();
            for (at, removed, added) in edits {
                let at = at.index(bytes.len() + 1);
                bytes.splice(at..bytes.len().min(at + removed), added);
            }
            (target.parse)(&bytes);
            Ok(())
        });
        outcome.unwrap();
    }

    #[test]
    fn ledgers() {
        survives_damage(&LEDGER);
    }

    #[test]
    fn bundles() {
        survives_damage(&BUNDLE);
    }

    #[test]
    fn raw_records() {
        survives_damage(&RECORDS);
    }

    #[test]
    fn dns_messages() {
        survives_damage(&DNS);
    }

    #[test]
    fn tls_hellos() {
        survives_damage(&TLS);
    }

    #[test]
    fn hook_messages() {
        survives_damage(&HOOK);
    }
}
