//! What the agent's own uid cannot do to its recorder or its store.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, symlink};

use super::harness::*;
use super::machine::{Machine, OTHER_USER, USER};
use super::privilege::RECORDER_ONLY;
use crate::support::{Scratch, stderr, succeed, wait_until};

fn live_session() -> (Machine, Running) {
    let machine = Machine::new(RECORDER_ONLY);
    let run = ["agentlog", "run", "--transcript", "sh", "-c", PAUSE];
    let running = Running::start(&mut machine.as_user(USER, &run));
    (machine, running)
}

#[track_caller]
fn assert_refused(machine: &Machine, uid: u32, script: &str, reasons: &[&str]) {
    let output = machine.as_user(uid, &["bash", "-c", script]).output().unwrap();
    let message = stderr(&output);
    assert!(!output.status.success(), "`{script}` succeeded");
    assert!(reasons.iter().any(|reason| message.contains(reason)), "`{script}`: {message}");
}

const DENIED: &[&str] = &["Permission denied", "Operation not permitted"];

#[test]
fn the_agent_cannot_signal_trace_slow_or_stop_the_recorder() {
    let (machine, mut running) = live_session();
    for pid in recorder_pids(&machine.scratch) {
        for attempt in [
            "kill -KILL PID",
            "kill -STOP PID",
            "kill -CONT PID",
            "strace -p PID",
            "cat /proc/PID/mem",
            "cat /proc/PID/environ",
            "ls /proc/PID/fd",
            "echo 1000 >/proc/PID/oom_score_adj",
            "renice 19 PID",
            "prlimit --pid PID --fsize=0",
            "taskset -p 1 PID",
        ] {
            assert_refused(&machine, USER, &attempt.replace("PID", &pid.to_string()), DENIED);
        }
    }
    assert_refused(&machine, USER, "agentlog stop last", &["only root can stop"]);
    assert_refused(&machine, USER, "agentlog attach $$", &["only root can attach"]);
    assert!(running.finish().0.success());
    assert_eq!(verdict(&machine.scratch), "complete");
}

#[test]
fn the_agent_can_read_its_own_session_and_change_nothing() {
    let (machine, mut running) = live_session();
    let session = machine.scratch.session().display().to_string();
    succeed(&mut machine.shell(USER, &format!("cat {session}/ledger.jsonl.zst")));
    for attempt in [
        "cat ../../host.key",
        "cat ../../fingerprint.key",
        "cat head",
        "echo >>ledger.jsonl.zst",
        "echo >>contents/transcript.zst",
        "echo >>../../store.log",
        "touch ../../settings.toml",
        "rm -f ledger.jsonl.zst",
        "chmod u+w .",
        "touch planted",
        "mv $PWD $PWD.hidden",
    ] {
        assert_refused(&machine, USER, &format!("cd {session} && {attempt}"), DENIED);
    }
    assert_refused(&machine, OTHER_USER, &format!("cat {session}/ledger.jsonl.zst"), DENIED);
    assert_refused(&machine, OTHER_USER, &format!("agentlog verify {session}"), &["may not read"]);
    running.finish();
}

#[test]
fn a_root_only_store_keeps_a_session_from_its_own_user() {
    let machine = Machine::new(RECORDER_ONLY);
    fs::write(machine.scratch.store.join("settings.toml"), "root_only = true").unwrap();
    let output = machine.shell(USER, "agentlog run true").output().unwrap();
    assert!(output.status.success());
    assert_contains(&stderr(&output), "no summary: you may not read");
    assert_refused(&machine, USER, &format!("ls {}", machine.scratch.session().display()), DENIED);
    assert_eq!(verdict(&machine.scratch), "complete");
}

#[test]
fn both_halves_have_given_up_their_privileges() {
    let (machine, mut running) = live_session();
    let [keeper, worker] = recorder_pids(&machine.scratch);
    let field = |pid, name| status_field(pid, name).unwrap();
    let threads = fs::read_dir(format!("/proc/{worker}/task")).unwrap();
    let threads =
        threads.map(|entry| entry.unwrap().file_name().to_str().unwrap().parse().unwrap());
    for thread in threads {
        assert_eq!(field(thread, "Uid"), format!("65529 65529 65529 {USER}"));
        assert_eq!(field(thread, "Gid"), format!("65529 65529 65529 {USER}"));
        assert_eq!(field(thread, "CapPrm"), "0000000000000000");
    }
    assert_eq!(field(keeper, "CapPrm"), "0000000000000000");
    assert_eq!([keeper, worker].map(|pid| field(pid, "NoNewPrivs")), ["1", "1"]);
    running.finish();
}

#[test]
fn the_worker_holds_no_copy_of_the_stores_secrets() {
    // The first session is the hard case, as its keeper has just made them.
    let scratch = Scratch::new();
    let mut running = Running::record(&scratch, &[], PAUSE);
    let worker = recorder_pids(&scratch)[1];
    let memory = File::open(format!("/proc/{worker}/mem")).unwrap();
    let mut image = Vec::new();
    for region in fs::read_to_string(format!("/proc/{worker}/maps")).unwrap().lines() {
        let [start, end] = [0, 1].map(|at| region.split(['-', ' ']).nth(at).unwrap());
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        if region.contains(" rw-p ") {
            let mut bytes = vec![0; (end - start) as usize];
            let _ = memory.read_exact_at(&mut bytes, start);
            image.append(&mut bytes);
        }
    }
    let holds = |bytes: &[u8]| memchr::memmem::find(&image, bytes).is_some();
    assert!(holds(scratch.store.as_os_str().as_encoded_bytes()), "the search can find things");
    for secret in ["host.key", "fingerprint.key"] {
        assert!(!holds(&fs::read(scratch.store.join(secret)).unwrap()), "{secret}");
    }
    running.finish();
}

#[test]
fn a_user_who_may_only_record_cannot_choose_the_store() {
    let machine = Machine::new(RECORDER_ONLY);
    let chosen = machine.scratch.root().join("chosen");
    let script = format!("agentlog --store {} run true", chosen.display());
    assert_refused(&machine, USER, &script, &["not allowed to set the following environment"]);
    assert!(!chosen.exists());
}

#[test]
fn root_refuses_a_store_that_the_user_could_redirect() {
    let machine = Machine::new("");
    let target = machine.scratch.root().join("roots-own");
    fs::create_dir(&target).unwrap();
    symlink(&target, machine.scratch.path("link")).unwrap();
    for store in ["link", "new"] {
        let run = ["agentlog", "--store", store, "run", "--user", "dev", "true"];
        let output = machine.as_root(&run).output().unwrap();
        assert_contains(&stderr(&output), "choose a folder whose whole path is root's");
    }
    assert_eq!(fs::read_dir(target).unwrap().count(), 0);
    assert!(!machine.scratch.work.join("new").exists());
}

#[test]
fn a_symlink_does_not_make_the_recorder_read_for_the_agent() {
    let machine = Machine::new(RECORDER_ONLY);
    let scratch = &machine.scratch;
    let set_up = r#"echo '{"permissions":{"allow":["Bash(canary-NAME)"]}}' >"#;
    let roots = format!("umask 077; {}/run/roots.json", set_up.replace("NAME", "roots"));
    succeed(&mut machine.as_root(&["sh", "-c", &roots]));
    let agent = format!(
        "mkdir .claude ~/.claude; ln -s /run/roots.json .claude/settings.json; \
         ln -s /run/roots.json stolen; {}~/.claude/settings.json; {PAUSE}",
        set_up.replace("NAME", "own"),
    );
    scratch.write("agent", agent);
    let run = ["agentlog", "run", "--agent", "claude", "--no-wire", "sh", "agent"];
    let mut running = Running::start(&mut machine.as_user(USER, &run));
    let record = || serde_json::json!(lines_so_far(scratch)).to_string();
    wait_until("the readable settings are sealed", || record().contains("canary-own"));
    running.finish();
    assert!(!record().contains("canary-roots"));
    let unpack = "find . -type f -exec sh -c 'zstdcat -f \"$0\" || cat \"$0\"' {} ';'";
    let stored = succeed(scratch.command("sh").args(["-c", unpack]).current_dir(scratch.session()));
    assert!(stored.contains("canary-own") && !stored.contains("canary-roots"));
}
