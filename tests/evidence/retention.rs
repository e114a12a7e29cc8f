//! Pruning, legal holds, and erasing stored contents.

use std::fs;

use serde_json::{Value, json};

use super::forge::{self, LEDGER};
use super::tools::*;
use crate::support::{Scratch, stderr, succeed};

/// What happened to each session, and the exit code.
#[track_caller]
fn prune(scratch: &Scratch, args: &[&str]) -> (Value, i32) {
    let (rows, code) = json_of(scratch.agentlog(&["prune", "--format", "json"]).args(args));
    let outcome =
        |row: &Value| row["reason"].as_str().or(row["action"].as_str()).map(str::to_owned);
    (rows.as_array().unwrap().iter().map(outcome).collect(), code)
}

#[test]
fn a_pruned_session_differs_from_a_deleted_one_and_a_hold_keeps_one() {
    let scratch = Scratch::new();
    scratch.write("notes", "so that there are contents to erase");
    let [pruned, held, deleted] = [(); 3].map(|()| record(&scratch));
    fs::remove_dir_all(scratch.store.join("sessions").join(deleted)).unwrap();
    for command in ["sessions", "show"] {
        let output = scratch.agentlog(&[command]).output().unwrap();
        assert!(stderr(&output).contains("the store has lost 1 session"), "{command}");
    }
    succeed(&mut scratch.agentlog(&["hold", &held]));
    let holds =
        || column(&json_of(&mut scratch.agentlog(&["hold", "--format", "json"])).0, "session");
    assert_eq!(holds(), json!([held]));

    assert_eq!(prune(&scratch, &["--older-than", "1d"]), (json!([]), 0));
    assert_eq!(
        prune(&scratch, &["--older-than", "0s", "--dry-run"]),
        (json!(["would_prune", "hold"]), 0)
    );
    assert_eq!(verdicts(&scratch, &[]).0, json!(["complete", "complete", "missing"]));
    assert_eq!(prune(&scratch, &["--older-than", "0s"]), (json!(["pruned", "hold"]), 0));
    assert_eq!(verdicts(&scratch, &[]).0, json!(["pruned", "complete", "missing"]));
    assert_eq!(scratch.session().file_name().unwrap(), held.as_str());
    expect(&scratch, &[&pruned[..8]], "pruned");
    refuse(&mut scratch.agentlog(&["query", "-s", &pruned, "SELECT 1"]), "was pruned");

    assert_eq!(prune(&scratch, &[&held]), (json!(["hold"]), 1));
    assert_eq!(prune(&scratch, &[&held, "--contents-only"]), (json!(["hold"]), 1));
    succeed(&mut scratch.agentlog(&["hold", "--release", &held]));
    assert_eq!(holds(), json!([]));
    assert_eq!(prune(&scratch, &[&held, &held]), (json!(["pruned"]), 0));
}

#[test]
fn age_counts_from_the_end_of_a_session() {
    let scratch = Scratch::new();
    let started: jiff::Timestamp = forge::STARTED.parse().unwrap();
    let age = started.duration_until(jiff::Timestamp::now());
    forge::session(&scratch, &[]);
    let recent =
        forge::session(&scratch, &[json!({"kind": "heartbeat", "time": age.as_nanos() as u64})]);
    assert_eq!(prune(&scratch, &["--older-than", "1h"]), (json!(["pruned"]), 0));
    assert_eq!(scratch.session().file_name().unwrap(), recent.as_str());
}

#[test]
fn live_and_damaged_sessions_are_kept() {
    let scratch = Scratch::new();
    let live = fs::File::options().write(true).open(sample(&scratch).folder.join(LEDGER)).unwrap();
    rustix::fs::fcntl_lock(&live, rustix::fs::FlockOperation::LockExclusive).unwrap();
    edit(&closed_sample(&scratch).folder.join(LEDGER), |bytes| bytes.push(0));
    assert_eq!(prune(&scratch, &["--older-than", "0s"]), (json!(["live", "unverified"]), 1));
    assert_eq!(
        prune(&scratch, &["--older-than", "0s", "--unverified"]),
        (json!(["live", "pruned"]), 0)
    );
    assert!(
        fs::read_to_string(scratch.store.join("store.log"))
            .unwrap()
            .contains(r#""verdict":"tampered""#)
    );
}

#[test]
fn a_slip_removes_nothing() {
    let scratch = Scratch::new();
    closed_sample(&scratch);
    export_bundle(&scratch, "bundle", &[]);
    for (args, message) in [
        (&[][..], "--older-than"),
        (&["--older-than", "12m"], "`mo` for months"),
        (&["--older-than", "90"], "90d"),
        (&["--older-than=-1d"], "90d"),
        (&["bundle"], "not in the store"),
        (&["last", "zzz"], "no session matches"),
    ] {
        refuse(scratch.agentlog(&["prune"]).args(args), message);
    }
    for command in ["prune", "hold"] {
        refuse(&mut agentlog_as(&scratch, 4242, &[command, "last"]), "sudo");
    }
    expect(&scratch, &[], "complete");
}
