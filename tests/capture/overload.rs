//! Recorded + lost = made, and a flood of reads pushes nothing else out.

use std::collections::BTreeMap;

use crate::support::{Scratch, succeed};

/// For each kind, how many events were recorded and how many were lost.
type Tally = BTreeMap<String, (u64, u64)>;

fn tally(scratch: &Scratch) -> Tally {
    let mut tally = Tally::new();
    for line in scratch.lines() {
        tally.entry(line["kind"].as_str().unwrap().into()).or_default().0 += 1;
        for (kind, count) in line["counts"].as_object().into_iter().flatten() {
            tally.entry(kind.clone()).or_default().1 += count.as_u64().unwrap();
        }
    }
    tally
}

/// Records a flood. With `stall`, the recorder is stopped throughout, so the ring surely fills.
fn flood(ring: &str, scene: &[&str], stall: bool) -> Tally {
    let scratch = Scratch::new();
    let program = scratch.workload("flood", "64");
    let mut run = scratch.agentlog(&["run", "--quiet", "--ring-size", ring, "--", &program]);
    super::stalled(&scratch, run.args(scene), stall);

    let tally = tally(&scratch);
    let report = succeed(&mut scratch.agentlog(&["verify", "--format", "json"]));
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let lost: u64 = tally.values().map(|(_, lost)| lost).sum();
    assert_eq!((&report["verdict"], &report["lost"]), (&"complete".into(), &lost.into()));
    tally
}

const RARE: [(&str, u64); 6] =
    [("unlink", 10), ("privilege", 10), ("connect", 10), ("fork", 10), ("exec", 11), ("exit", 11)];

#[test]
fn recorded_and_lost_add_up_with_the_smallest_ring() {
    for stall in [false, true] {
        let tally = flood("4K", &["mixed", "100000"], stall);
        for (kind, made) in RARE.into_iter().chain([("open", 100_010)]) {
            assert_eq!(tally[kind].0 + tally[kind].1, made, "{kind}: {tally:?}");
        }
        assert!(tally["open"].1 > 0, "{tally:?}");
    }
}

#[test]
fn a_flood_of_reads_pushes_nothing_else_out() {
    let tally = flood("256K", &["mixed", "100000"], true);
    for (kind, made) in RARE {
        assert_eq!(tally[kind], (made, 0), "{kind}");
    }
    assert_eq!(tally["open"].0 + tally["open"].1, 100_010);
    assert!(tally["open"].1 > 90_000, "{tally:?}");
}

#[test]
fn a_flood_of_changes_is_counted_too() {
    let (recorded, lost) = flood("64K", &["changes", "5000"], true)["chmod"];
    assert!(lost > 0 && recorded + lost == 5000, "{recorded} + {lost}");
}

#[test]
fn a_full_tracking_map_is_a_loss() {
    let scratch = Scratch::new();
    let program = scratch.workload("processes", "64");
    succeed(&mut scratch.agentlog(&["run", "--max-processes", "4", "--", &program, "crowd", "10"]));
    scratch.expect("SELECT count(*) FROM processes", "4");
    scratch.expect("SELECT sum(count) FROM losses WHERE kind = 'untracked'", "7");
}
