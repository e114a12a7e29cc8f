//! The writer against the reader: round trips, and damage at every byte.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::error::Flaw;
use super::seal::{MAX_LINE, MAX_LINES, Seal};
use super::*;
use crate::store::fixture::Fixture;

const MILLISECOND: u64 = 1_000_000;

/// A ledger that is being written, and the means to judge any bytes as if they were it.
struct Sample {
    fixture: Fixture,
    id: Id,
    writer: Writer,
}

impl Sample {
    fn new() -> Self {
        let mut fixture = Fixture::default();
        let (id, writer) = fixture.begin(&[json!({"kind": "host", "time": 0, "name": "box"})]);
        Self { fixture, id, writer }
    }

    /// Block 0 and three more, of two lines each.
    fn small() -> Self {
        let mut sample = Self::new();
        for block in 1..=3 {
            sample.push(block, "open", "/etc/hosts");
            sample.push(block, "exec", "/bin/true");
            sample.writer.flush().unwrap();
        }
        sample.writer.syncer().sync().unwrap();
        sample
    }

    fn closed(mut self) -> Self {
        self.writer.close(9, Close::ENDED).unwrap();
        self.writer.syncer().sync().unwrap();
        self
    }

    fn push(&mut self, time: u64, kind: &str, path: &str) -> String {
        let line = json!({"kind": kind, "time": time, "path": path}).to_string();
        self.writer.push_line(time, line.as_bytes()).unwrap();
        line
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.fixture.store().session(self.id).unwrap().folder().join(name)).unwrap()
    }

    fn bytes(&self) -> Vec<u8> {
        self.read("ledger.jsonl.zst")
    }

    fn report(&self) -> Report {
        self.judge(&self.bytes(), &self.read("head"), Form::Whole, Depth::Leaves).unwrap()
    }

    fn judge(&self, bytes: &[u8], head: &[u8], form: Form, depth: Depth) -> Result<Report, Error> {
        let store = self.fixture.store();
        let ending = Head::parse(head).map_or(Ending::NoHead, Ending::Head);
        let (keys, witnesses) = (store.keys(), Vec::new());
        let evidence = Evidence { keys, live: false, ending, witnesses, filed_as: None };
        verify(&file(bytes), form, &evidence, depth)
    }
}

fn file(bytes: &[u8]) -> File {
    let mut file =
        File::from(rustix::fs::memfd_create("ledger", rustix::fs::MemfdFlags::CLOEXEC).unwrap());
    file.write_all(bytes).unwrap();
    file
}

fn blocks(bytes: &[u8], form: Form) -> Vec<Block> {
    let mut reader = Reader::new(file(bytes), form);
    std::iter::from_fn(|| reader.next_block().unwrap()).collect()
}

fn shown(bytes: &[u8], form: Form) -> Vec<(u64, String)> {
    let lines = |block: &Block| -> Vec<_> {
        block.lines().unwrap().iter().map(|(seq, line)| (seq, line.to_owned())).collect()
    };
    blocks(bytes, form).iter().flat_map(lines).collect()
}

fn redact(bytes: &[u8], form: Form, mut show: impl FnMut(&str) -> bool) -> Vec<u8> {
    let redact = |block: &Block| block.redact(&mut show).unwrap().unwrap_or_else(|| block.bytes());
    blocks(bytes, form).iter().flat_map(redact).collect()
}

#[test]
fn a_flip_of_any_byte_is_tampering_in_that_block() {
    for sample in [Sample::small(), Sample::small().closed()] {
        let (bytes, head) = (sample.bytes(), sample.read("head"));
        for block in blocks(&bytes, Form::Whole) {
            for at in block.offset..block.end() {
                for (mask, depth) in [(1 << (at % 8), Depth::Seals), (0xff, Depth::Leaves)] {
                    let mut flipped = bytes.clone();
                    flipped[at as usize] ^= mask;
                    let report = sample.judge(&flipped, &head, Form::Whole, depth).unwrap();
                    assert_eq!(report.verdict, Verdict::Tampered, "byte {at}");
                    let damage = report.damage.unwrap();
                    let place = (block.mark().index, block.offset, block.seqs().start);
                    assert_eq!((damage.block, damage.offset, damage.first_seq), place);
                }
            }
        }
    }
}

#[test]
fn a_cut_at_any_offset_is_caught() {
    let cases =
        [(Sample::small(), Verdict::Truncated), (Sample::small().closed(), Verdict::EndUnproven)];
    for (sample, verdict) in cases {
        let (bytes, head) = (sample.bytes(), sample.read("head"));
        for end in 0..bytes.len() {
            let report = sample.judge(&bytes[..end], &head, Form::Whole, Depth::Seals).unwrap();
            assert_eq!(report.verdict, verdict, "cut at {end}");
        }
    }
}

#[test]
fn a_flip_of_any_byte_of_the_head_loses_the_proof() {
    let sample = Sample::small();
    assert_eq!(sample.report().verdict, Verdict::Interrupted);
    let (bytes, head) = (sample.bytes(), sample.read("head"));
    for at in 0..head.len() {
        let mut flipped = head.clone();
        flipped[at] ^= 1;
        let report = sample.judge(&bytes, &flipped, Form::Whole, Depth::Seals).unwrap();
        assert_eq!(report.verdict.exit_code(), 1, "byte {at}");
    }
}

#[test]
fn a_block_torn_anywhere_after_the_head_is_an_interruption_and_a_follower_waits_for_it() {
    let mut sample = Sample::small();
    let (synced, head) = (sample.bytes(), sample.read("head"));
    sample.push(4, "open", "/tmp/x");
    sample.writer.flush().unwrap();
    let (bytes, growing) = (sample.bytes(), file(&synced));
    let mut follower = Reader::new(growing.try_clone().unwrap(), Form::Whole);
    while follower.next_block().unwrap().is_some() {}
    for end in synced.len()..bytes.len() {
        let report = sample.judge(&bytes[..end], &head, Form::Whole, Depth::Seals).unwrap();
        assert_eq!((report.verdict, report.events), (Verdict::Interrupted, 8));
        assert!(follower.next_block().unwrap().is_none());
        growing.write_all_at(&bytes[end..=end], end as u64).unwrap();
    }
    assert_eq!(follower.next_block().unwrap().unwrap().seqs(), 8..9);
}

#[test]
fn blocks_cannot_be_dropped_repeated_swapped_borrowed_or_added() {
    let (sample, other) = (Sample::small().closed(), Sample::small());
    let mut pieces = blocks(&sample.bytes(), Form::Whole);
    pieces.push(blocks(&other.bytes(), Form::Whole).swap_remove(2));
    for (order, block, flaw) in [
        (&[0, 1, 3, 4][..], 2, Flaw::Order),
        (&[0, 1, 1, 2, 3, 4], 2, Flaw::Order),
        (&[0, 2, 1, 3, 4], 1, Flaw::Order),
        (&[1, 2, 3, 4], 0, Flaw::Order),
        (&[0, 1, 5, 3, 4], 2, Flaw::Order),
        (&[0, 1, 2, 3, 4, 3], 5, Flaw::AfterClose),
    ] {
        let bytes: Vec<_> = order.iter().flat_map(|at| pieces[*at].bytes()).collect();
        let damage = sample.judge(&bytes, &[], Form::Whole, Depth::Seals).unwrap().damage.unwrap();
        assert_eq!((damage.block, damage.flaw), (block, flaw), "{order:?}");
    }
}

#[test]
fn blocks_are_cut_by_age_and_count_and_silence_is_sealed() {
    let mut sample = Sample::new();
    sample.push(10 * MILLISECOND, "open", "/a");
    for (now, blocks) in [(109, 1), (110, 2), (5109, 2), (5110, 3), (5300, 3)] {
        sample.writer.tick(now * MILLISECOND).unwrap();
        assert_eq!(sample.report().blocks(), blocks, "at {now} ms");
    }
    assert_eq!(sample.report().shown.0["heartbeat"], 1);
    for _ in 0..=MAX_LINES {
        sample.push(0, "open", "/a");
    }
    assert_eq!(sample.report().events, 4 + MAX_LINES as u64);
}

#[test]
fn the_longest_line_is_kept_and_a_longer_one_is_counted_as_lost() {
    let mut sample = Sample::new();
    let room = MAX_LINE - sample.push(1, "exec", "").len();
    sample.push(1, "exec", &"a".repeat(room));
    sample.push(1, "exec", &"a".repeat(room + 1));
    sample
        .writer
        .push_line(1, br#"{"kind":"lost","time":1,"counts":{"exec":2,"open":5}}"#)
        .unwrap();
    let report = sample.closed().report();
    assert_eq!((report.verdict, report.shown.0["exec"]), (Verdict::Complete, 2));
    assert_eq!(json!(report.lost), json!({"exec": 3, "open": 5}));
}

#[test]
fn the_writer_refuses_what_no_reader_would_accept() {
    let mut sample = Sample::new();
    for line in [
        "",
        r#"{"time":1,"kind":"a"}"#,
        "{\"kind\":\"a\"}\n{}",
        r#"{"kind":"close"}"#,
        r#"{"kind":"lost"}"#,
    ] {
        assert!(
            matches!(sample.writer.push_line(0, line.as_bytes()), Err(Error::BadLine)),
            "{line}"
        );
    }
    let mut sample = sample.closed();
    assert!(matches!(sample.writer.close(9, "stop"), Err(Error::Ended)));
    assert_eq!(sample.report().verdict, Verdict::Complete);
}

#[test]
fn salvage_goes_on_past_a_damaged_block() {
    let mut bytes = Sample::small().closed().bytes();
    let start = blocks(&bytes, Form::Whole)[2].offset as usize;
    bytes[start..start + Seal::BYTES + 8].fill(0xaa);
    let (mut salvage, mut seqs) = (Salvage::new(file(&bytes)), Vec::new());
    while let Some(lines) = salvage.next_lines().unwrap() {
        seqs.extend(lines.iter().map(|(seq, _)| seq));
    }
    assert_eq!(seqs, [0, 1, 2, 3, 6, 7, 8]);
}

#[test]
fn a_second_reading_skips_ahead_and_notices_a_swapped_ledger() {
    let sample = Sample::small().closed();
    let report = sample.report();
    for (seq, first) in [(0, 0), (1, 0), (2, 2), (5, 4), (99, 8)] {
        let mut reader = Reader::again(file(&sample.bytes()), Form::Whole, &report);
        reader.skip_to(seq);
        assert_eq!(reader.next_block().unwrap().unwrap().seqs().start, first);
    }
    let mut swapped = Reader::again(file(&Sample::small().bytes()), Form::Whole, &report);
    assert!(matches!(swapped.next_block(), Err(Error::Damaged(it)) if it.flaw == Flaw::Replaced));
}

#[test]
fn no_flip_changes_what_a_redacted_ledger_shows() {
    let sample = Sample::small().closed();
    let bytes = redact(&sample.bytes(), Form::Whole, |line| !line.contains("hosts"));
    let expected = shown(&bytes, Form::Redacted);
    for at in 0..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 1 << (at % 8);
        // The rows' compression is not signed, so a flip may leave the same rows.
        if sample.judge(&flipped, &[], Form::Redacted, Depth::Seals).unwrap().verdict.exit_code()
            != 1
        {
            assert_eq!(shown(&flipped, Form::Redacted), expected, "byte {at}");
        }
    }
    let outside_a_bundle = sample.judge(&bytes, &[], Form::Whole, Depth::Seals).unwrap();
    assert_eq!(outside_a_bundle.verdict, Verdict::Tampered);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn lines_survive_sealing_and_two_rounds_of_redaction(
        script in prop::collection::vec(("[a-z_]{6,9}", any::<String>(), any::<[bool; 3]>()), 0..24)
    ) {
        let mut sample = Sample::new();
        let mut written = Vec::new();
        for ((kind, path, [cut, first, second]), seq) in script.iter().zip(2..) {
            written.push((seq, sample.push(seq, kind, path), *first, *second));
            if *cut {
                sample.writer.flush().unwrap();
            }
        }
        let sample = sample.closed();
        let between = |lines: Vec<(u64, String)>| lines[2..lines.len() - 1].to_vec();
        let all: Vec<_> = written.iter().map(|it| (it.0, it.1.clone())).collect();
        prop_assert_eq!(between(shown(&sample.bytes(), Form::Whole)), all);

        let once = redact(&sample.bytes(), Form::Whole, |line| !written.iter().any(|it| it.1 == line && it.2));
        let twice = redact(&once, Form::Redacted, |line| !written.iter().any(|it| it.1 == line && it.3));
        let kept: Vec<_> = written.iter().filter(|it| !it.2 && !it.3).map(|it| (it.0, it.1.clone())).collect();
        let report = sample.judge(&twice, &[], Form::Redacted, Depth::Leaves).unwrap();
        prop_assert_eq!(report.verdict, Verdict::Complete);
        prop_assert_eq!(report.withheld.total(), (written.len() - kept.len()) as u64);
        prop_assert_eq!(between(shown(&twice, Form::Redacted)), kept);
    }

    #[test]
    fn no_splice_passes_or_panics(
        at: prop::sample::Index,
        removed in 0..400usize,
        added in prop::collection::vec(any::<u8>(), 1..400),
    ) {
        let sample = Sample::small().closed();
        let mut bytes = sample.bytes();
        let at = at.index(bytes.len());
        bytes.splice(at..bytes.len().min(at + removed), added);
        let report = sample.judge(&bytes, &[], Form::Whole, Depth::Leaves);
        prop_assert!(report.is_err() || report.unwrap().verdict.exit_code() == 1);
        let mut salvage = Salvage::new(file(&bytes));
        while salvage.next_lines().unwrap().is_some() {}
    }
}
