//! Whichever process is killed, nothing sealed is lost, the verdict is true, and the user is told.

use std::collections::BTreeSet;
use std::fs;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::harness::*;
use crate::support::{AGENTLOG, Scratch, succeed, wait_until};

#[test]
fn the_death_of_either_half_ends_both_and_is_told_at_once() {
    for half in 0..2 {
        let scratch = Scratch::new();
        let script = format!("touch before; {PAUSE}; echo went on; exit 6");
        let mut running = Running::record(&scratch, &[], &script);
        wait_until("the event is sealed", || has_seen(&scratch, "before"));
        signal(recorder_pids(&scratch)[half], Signal::KILL);
        running.wait_for_message("RECORDING FAILED: the recorder died");
        assert_eq!(final_verdict(&scratch), "interrupted");
        assert!(has_seen(&scratch, "before"));

        let (status, printed) = running.finish();
        assert_eq!((status.code(), printed.as_str()), (Some(6), "went on\n"));
        assert_contains(&running.stderr.text(), "the record of this run is incomplete");
    }
}

#[test]
fn on_failure_stop_kills_the_whole_tree() {
    let scratch = Scratch::new();
    let script = format!("(setsid sh -c 'sleep 600 & wait' &); sleep 600 & {PAUSE}; touch went-on");
    let mut running = Running::record(&scratch, &["--on-failure", "stop"], &script);
    let sleepers =
        || of_kind(&scratch, "exec").into_iter().filter(|exec| exec["argv"][0] == "sleep");
    wait_until("the tree has grown", || sleepers().count() == 2);
    signal(recorder_pids(&scratch)[1], Signal::KILL);
    running.wait_for_message("The command and its processes were killed");

    assert_eq!(running.finish().0.code(), Some(125));
    for fork in of_kind(&scratch, "fork") {
        assert!(!is_running(fork["pid"].as_u64().unwrap() as u32), "{fork}");
    }
    assert!(!scratch.work.join("went-on").exists());
}

#[test]
fn killing_the_launcher_does_not_end_the_recording() {
    let scratch = Scratch::new();
    let mut running = Running::record(&scratch, &[], &format!("{PAUSE}; touch after"));
    running.child.kill().unwrap();
    wait_until("the launcher has gone", || !is_running(running.child.id()));
    assert_eq!(verdict(&scratch), "live");
    running.finish();
    assert_eq!(final_verdict(&scratch), "complete");
    assert!(has_seen(&scratch, "after"));
}

/// The recorder's processes below `root`, which as a pid namespace's first adopts them.
fn recorders_below(root: u32) -> Vec<u32> {
    let children = fs::read_to_string(format!("/proc/{root}/task/{root}/children"));
    let children = children.unwrap_or_default();
    let below =
        children.split_whitespace().flat_map(|child| recorders_below(child.parse().unwrap()));
    let is_recorder = status_field(root, "Name").is_some_and(|name| name == "agentlog-record");
    (is_recorder && is_running(root)).then_some(root).into_iter().chain(below).collect()
}

#[test]
fn a_hundred_kills_at_random_moments_leave_true_verdicts() {
    let scratch = Scratch::new();
    let agent = "echo paused; while :; do : >busy; sleep 0.01; done";
    let script = format!(
        "while read -r _; do $0 run -q --on-failure stop sh -c '{agent}' >started; \
         echo $?; echo paused; done"
    );
    let mut command = scratch.command("unshare");
    command.args([
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
        "sh",
        "-c",
        &script,
        AGENTLOG,
    ]);
    let mut runs = Running::spawn(&mut command);
    let root = runs.child.id();
    let has_started = || fs::metadata(scratch.path("started")).is_ok_and(|file| file.len() > 0);

    let mut start_up = Duration::ZERO;
    for round in 0..=100 {
        let before = BTreeSet::from_iter(sessions(&scratch));
        let new_session = || sessions(&scratch).into_iter().find(|path| !before.contains(path));
        scratch.write("started", "");
        runs.resume();
        wait_until("a recorder runs", || !recorders_below(root).is_empty());
        let [moment, victim, ..] = *blake3::hash(&[round]).as_bytes();
        // The first round measures the start-up, and half of the others strike during it.
        if round % 2 == 0 {
            let began = Instant::now();
            wait_until("the agent runs", has_started);
            start_up = began.elapsed();
            std::thread::sleep(Duration::from_millis(moment.into()));
        } else {
            std::thread::sleep(start_up * moment.into() / 255);
        }
        let sealed = new_session().map(|session| lines_in(&session)).unwrap_or_default();
        let mut victims = recorders_below(root);
        // Once both halves run, one is enough.
        if has_started() && victim % 3 < 2 {
            victims = vec![victims[usize::from(victim % 3)]];
        }
        victims.into_iter().for_each(|victim| signal(victim, Signal::KILL));
        // A recorder that forked between the listing and the kill has not been hit yet.
        wait_until("the recorder has gone", || {
            std::thread::sleep(Duration::from_millis(5));
            let left = recorders_below(root);
            if round % 2 == 1 {
                left.iter().for_each(|&pid| signal(pid, Signal::KILL));
            }
            left.is_empty()
        });

        assert_eq!(runs.reach_pause(), "125\n", "round {round}");
        let Some(session) = new_session() else {
            assert!(!has_started(), "round {round} ran unrecorded");
            continue;
        };
        assert!(lines_in(&session).starts_with(&sealed), "round {round}");
        let mut verify = scratch.agentlog(&["verify", "--format", "json"]);
        assert_eq!(verdict_from(verify.arg(session)), "interrupted", "round {round}");
    }
    runs.finish();
    scratch.record(&["true"]);
    assert_eq!(verdict(&scratch), "complete");
}

/// Succeeds if any of the BPF programs with these ids is loaded.
const IS_LOADED: &str = r#"
    #include <linux/bpf.h>
    #include <stdlib.h>
    #include <sys/syscall.h>
    #include <unistd.h>
    int main(int count, char **ids) {
        for (int i = 1; i < count; i++) {
            union bpf_attr wanted = {.prog_id = atoi(ids[i])};
            if (syscall(SYS_bpf, BPF_PROG_GET_FD_BY_ID, &wanted, 12) >= 0) return 0;
        }
        return 1;
    }
"#;

#[test]
fn no_probe_process_or_socket_is_left_behind() {
    for victim in [None, Some(0), Some(1)] {
        let scratch = Scratch::new();
        compile(&scratch, "is-loaded", IS_LOADED, &[]);
        let mut running = Running::record(&scratch, &[], PAUSE);
        let pids = recorder_pids(&scratch);
        let held = |pattern: &str| {
            let script = format!("cd /proc/{}; {pattern}", pids[1]);
            succeed(scratch.command("sh").args(["-c", &script]))
        };
        let programs = held("awk '/^prog_id/ { print $2 }' fdinfo/*");
        let sockets = held("readlink fd/* | sed -n 's/^socket:.\\(.*\\).$/\\1/p'");
        let is_loaded = || {
            let mut check = scratch.command(scratch.path("is-loaded"));
            check.args(programs.lines()).status().unwrap().success()
        };
        assert!(is_loaded() && !sockets.is_empty());

        victim.into_iter().for_each(|half| signal(pids[half], Signal::KILL));
        running.finish();
        wait_until("all is gone", || !pids.into_iter().any(is_running) && !is_loaded());
        let open = fs::read_to_string("/proc/self/net/unix").unwrap();
        assert!(!sockets.lines().any(|inode| open.split_whitespace().any(|word| word == inode)));
    }
}
