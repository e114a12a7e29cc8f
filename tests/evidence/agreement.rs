//! agentlog and the Python verifier, over every flip and cut of the golden ledgers.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use agentlog_ledger::Depth;
use agentlog_ledger::store::{Store, layout};
use serde_json::{Value, json};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");
/// Verifies the same path again for each line that it is sent, which saves starting Python.
const DRIVER: &str = "
import json, pathlib, sys, verify
for _ in sys.stdin:
    it = verify.verify(*map(pathlib.Path, sys.argv[1:]), None)
    print(json.dumps([it['verdict'], it['events'], it['lost'], it['block']]), flush=True)
";

fn golden(name: &str) -> PathBuf {
    Path::new(ROOT).join("tests/golden").join(name)
}

/// Writes each variant to `file`, and has both verifiers judge `session`.
fn agree(session: &Path, file: &Path, variants: impl Iterator<Item = (String, Vec<u8>)>) {
    let mut python = Command::new(concat!(env!("AGENTLOG_TOOLS"), "/verifier/bin/python"));
    python.args(["-B", "-c", DRIVER]).arg(session).arg(golden("host.pub"));
    python.current_dir(Path::new(ROOT).join("verifier"));
    let python = python.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut python = python.expect("`cargo xtask test` installs the verifier's libraries");
    let mut answers = BufReader::new(python.stdout.take().unwrap()).lines();
    let store = Store::trusting(session, &[golden("host.pub")]).unwrap();
    for (what, bytes) in variants {
        fs::write(file, bytes).unwrap();
        writeln!(python.stdin.as_ref().unwrap()).unwrap();
        let session = store.resolve(session.to_str().unwrap()).unwrap();
        let report = session.check_against(&[], Depth::Leaves).unwrap();
        let block = report.damage.map(|damage| damage.block);
        let theirs: Value = serde_json::from_str(&answers.next().expect(&what).unwrap()).unwrap();
        assert_eq!(
            json!([report.verdict, report.events, report.lost.total(), block]),
            theirs,
            "{what}"
        );
    }
    assert!(python.wait().unwrap().success());
}

fn flips(bytes: &[u8], range: Range<usize>) -> impl Iterator<Item = (String, Vec<u8>)> {
    range.map(|at| {
        let mut flipped = bytes.to_vec();
        flipped[at] ^= 1 << (at % 8);
        (format!("flip at {at}"), flipped)
    })
}

#[test]
fn on_every_flip_and_cut_of_a_ledger() {
    for name in ["ledgers/complete", "ledgers/interrupted"] {
        let (original, copy) = (golden(name), tempfile::tempdir().unwrap());
        let head = fs::read(original.join(layout::HEAD)).unwrap_or_default();
        fs::write(copy.path().join(layout::HEAD), head).unwrap();
        let bytes = fs::read(original.join(layout::LEDGER)).unwrap();
        let cuts = (0..=bytes.len()).map(|end| (format!("cut at {end}"), bytes[..end].to_vec()));
        agree(
            copy.path(),
            &copy.path().join(layout::LEDGER),
            flips(&bytes, 0..bytes.len()).chain(cuts),
        );
    }
}

#[test]
fn on_every_flip_of_a_redacted_ledger() {
    let bytes = fs::read(golden("bundles/redacted.tar")).unwrap();
    let mut archive = tar::Archive::new(&bytes[..]);
    let mut entries = archive.entries().unwrap().flatten();
    let ledger = entries.find(|entry| *entry.path_bytes() == *b"redacted.zst").unwrap();
    let start = ledger.raw_file_position() as usize;
    let copy = tempfile::NamedTempFile::new().unwrap();
    agree(copy.path(), copy.path(), flips(&bytes, start..start + ledger.size() as usize));
}
