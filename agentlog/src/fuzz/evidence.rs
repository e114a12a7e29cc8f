//! Ledgers and bundles. The seeds are the golden ones, whose key the fuzzer does not have.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Component, Path};

use agentlog_ledger::store::bundle::Bundle;
use agentlog_ledger::{Depth, Ending, Evidence, Form, Keyring, Report, Salvage, Verdict};
use rustix::fs::{MemfdFlags, memfd_create};

use super::Target;

macro_rules! golden {
    ($name:literal) => {
        include_bytes!(concat!("../../../tests/golden/", $name)).as_slice()
    };
}

const COMPLETE: &[u8] = golden!("ledgers/complete/ledger.jsonl.zst");
const OTHER_LEDGERS: [&[u8]; 3] = [
    golden!("ledgers/stopped/ledger.jsonl.zst"),
    golden!("ledgers/interrupted-torn/ledger.jsonl.zst"),
    // The lines of a redacted block are parsed before any hash can vouch for them.
    golden!("ledgers/redacted-outside-a-bundle/ledger.jsonl.zst"),
];

pub const LEDGER: Target = Target {
    parse: |bytes| {
        let whole = verify(&file(bytes), Form::Whole);
        if whole.as_ref().is_some_and(|report| report.verdict == Verdict::Complete) {
            assert_eq!(bytes, COMPLETE, "a changed ledger verifies");
        }
        verify(&file(bytes), Form::Redacted);
        let mut salvage = Salvage::new(file(bytes));
        std::iter::from_fn(|| salvage.next_lines().ok()?).count() > 0
    },
    seeds: || [COMPLETE].iter().chain(&OTHER_LEDGERS).map(|seed| seed.to_vec()).collect(),
};

pub const BUNDLE: Target = Target {
    parse: |bytes| {
        let Ok(bundle) = Bundle::open(file(bytes)) else { return false };
        for name in bundle.names() {
            let is_plain = |part| matches!(part, Component::Normal(_));
            assert!(Path::new(name).components().all(is_plain), "{name:?} was accepted");
            let size = bundle.member(name).and_then(|member| member.metadata()).unwrap().len();
            assert!(size < bytes.len() as u64, "{name:?} is larger than its archive");
        }
        verify(&bundle.ledger, bundle.form).is_some_and(|report| report.events > 0)
    },
    seeds: || vec![golden!("bundles/whole.tar").to_vec(), golden!("bundles/redacted.tar").to_vec()],
};

fn verify(ledger: &File, form: Form) -> Option<Report> {
    let keys: Keyring = str::from_utf8(golden!("host.pub")).unwrap().parse().unwrap();
    let evidence = Evidence {
        keys: &keys,
        live: false,
        ending: Ending::NoHead,
        witnesses: Vec::new(),
        filed_as: None,
    };
    agentlog_ledger::verify(ledger, form, &evidence, Depth::Leaves).ok()
}

fn file(bytes: &[u8]) -> File {
    let file = File::from(memfd_create("input", MemfdFlags::CLOEXEC).unwrap());
    file.write_all_at(bytes, 0).unwrap();
    file
}
