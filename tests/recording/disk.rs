//! A disk that fills, fails or stalls.

use std::fs;

use super::harness::*;
use super::machine::Machine;
use crate::support::{AGENTLOG, Scratch, stderr, succeed, wait_until};

#[test]
fn a_full_disk_is_met_with_a_signed_close() {
    let machine = Machine::new("");
    succeed(&mut machine.as_root(&[
        "mount",
        "-t",
        "tmpfs",
        "-o",
        "size=400k,mode=755",
        "none",
        "/var/lib/agentlog",
    ]));
    let run = ["agentlog", "run", "--on-failure", "stop", "sh", "-c", CHATTER];
    let output = machine.as_root(&run).output().unwrap();
    assert_eq!(output.status.code(), Some(125));
    assert_contains(&stderr(&output), "is full; free some space");
    let mut verify = machine.as_root(&["agentlog", "verify", "--format", "json"]);
    assert_eq!(verdict_from(&mut verify), "stopped");
    let close = "SELECT data ->> 'reason' AS reason FROM events WHERE kind = 'close'";
    let close = succeed(&mut machine.as_root(&["agentlog", "query", "--format", "csv", close]));
    assert_contains(&close, "disk_full");

    succeed(&mut machine.as_root(&["sh", "-c", "! cat /dev/zero >/var/lib/agentlog/filler"]));
    let output = machine.as_root(&["agentlog", "run", "touch", "ran"]).output().unwrap();
    assert_contains(&stderr(&output), "cannot start a session");
    assert!(!machine.scratch.work.join("ran").exists());
}

#[test]
fn a_write_that_fails_halfway_leaves_an_interrupted_ledger() {
    let scratch = Scratch::new();
    let mut command = scratch.command("prlimit");
    command.args(["--fsize=60000", AGENTLOG, "run", "--on-failure", "stop", "sh", "-c", CHATTER]);
    assert_contains(&stderr(&command.output().unwrap()), "cannot write the ledger: File too large");
    assert_eq!(fs::metadata(scratch.session().join("ledger.jsonl.zst")).unwrap().len(), 60_000);
    assert_eq!(final_verdict(&scratch), "interrupted");
}

/// Has strace tamper with the worker's calls, until it is interrupted.
fn sabotage(scratch: &Scratch, call: &str, effect: &str) -> Running {
    let mut strace = scratch.command("strace");
    strace.args(["-f", "-e", &format!("trace={call}"), "-e", &format!("inject={call}:{effect}")]);
    let ledger = scratch.session().join("ledger.jsonl.zst");
    strace.arg("-P").arg(ledger).args(["-p", &recorder_pids(scratch)[1].to_string()]);
    let strace = Running::spawn(&mut strace);
    strace.wait_for_message("attached");
    strace
}

#[test]
fn a_failed_sync_ends_the_recording_and_is_never_retried() {
    let scratch = Scratch::new();
    let mut running = Running::record(&scratch, &[], &format!("{PAUSE}; touch more; {PAUSE}"));
    let mut strace = sabotage(&scratch, "fdatasync", "error=EIO");
    running.resume();
    running.wait_for_message("RECORDING FAILED: cannot sync the ledger: Input/output error");
    assert_eq!(final_verdict(&scratch), "stopped");
    assert_eq!(of_kind(&scratch, "close")[0]["reason"], "sync_failed");
    strace.finish();
    assert_eq!(strace.stderr.text().matches("INJECTED").count(), 1);
    assert!(running.finish().0.success());
}

#[test]
fn a_stalled_sync_holds_up_neither_the_agent_nor_the_sealing() {
    let scratch = Scratch::new();
    let script = format!("{PAUSE}; touch first; {PAUSE}; touch second; {PAUSE}");
    let mut running = Running::record(&scratch, &[], &script);
    let mut strace = sabotage(&scratch, "fdatasync", "delay_enter=600s");
    running.resume();
    strace.wait_for_message("fdatasync(");
    running.resume();
    wait_until("the later event is sealed", || has_seen(&scratch, "second"));

    strace.child.kill().unwrap();
    strace.finish();
    assert!(running.finish().0.success());
    assert_eq!(verdict(&scratch), "complete");
}

#[test]
fn what_a_stalled_write_pushes_out_of_the_ring_is_counted() {
    let scratch = Scratch::new();
    let flood = "i=0; while [ $((i += 1)) -le 5000 ]; do : <first; done";
    let script = format!("{PAUSE}; : >first; {PAUSE}; {flood}; {PAUSE}");
    let mut running = Running::record(&scratch, &["--ring-size", "64K"], &script);
    let mut strace = sabotage(&scratch, "pwrite64", "delay_enter=600s");
    running.resume();
    running.reach_pause();
    strace.wait_for_message("pwrite64(");
    running.resume();
    running.reach_pause();

    strace.child.kill().unwrap();
    strace.finish();
    running.finish();
    assert_eq!(verdict(&scratch), "complete");
    let opens = of_kind(&scratch, "open");
    let recorded = opens.iter().filter(|open| open["path"] == scratch.path("first")).count() as u64;
    let lost = of_kind(&scratch, "close")[0]["lost"]["open"].as_u64().unwrap();
    assert_eq!(recorded + lost, 5_001);
}
