//! A clock that steps, and many sessions or processes at once.

use std::collections::BTreeSet;

use super::harness::*;
use super::machine::Machine;
use crate::support::{AGENTLOG, Scratch, succeed, wait_until};

/// Sets the wall clock back a day, for the programs that load it, once `/run/stepped` exists.
const STEPPING_CLOCK: &str = r#"
    #include <sys/syscall.h>
    #include <time.h>
    #include <unistd.h>
    int clock_gettime(clockid_t clock, struct timespec *now) {
        int result = syscall(SYS_clock_gettime, clock, now);
        if (clock == CLOCK_REALTIME && access("/run/stepped", F_OK) == 0) now->tv_sec -= 86400;
        return result;
    }
"#;

#[test]
fn a_step_of_the_wall_clock_does_not_reorder_the_record() {
    let machine = Machine::new("");
    let scratch = &machine.scratch;
    compile(scratch, "clock.so", STEPPING_CLOCK, &["-shared", "-fPIC"]);
    succeed(&mut machine.as_root(&["sh", "-c", "echo $PWD/clock.so >/etc/ld.so.preload"]));
    let script = format!("date +%s; {PAUSE}; touch /run/stepped; date +%s; touch after");
    let mut running =
        Running::spawn(&mut machine.as_root(&["agentlog", "run", "sh", "-c", &script]));
    let before: u64 = running.reach_pause().trim().parse().unwrap();
    let after: u64 = running.finish().1.trim().parse().unwrap();
    assert!(after < before - 80_000, "the clock did not step");

    assert_eq!(verdict(scratch), "complete");
    let times = of_kind(scratch, "exec").into_iter().chain(of_kind(scratch, "close"));
    let times: Vec<_> = times.map(|line| line["time"].as_u64().unwrap()).collect();
    assert!(times.len() == 6 && times.is_sorted() && times[5] < 3_600_000_000_000, "{times:?}");
}

#[test]
fn twenty_sessions_at_once_share_one_new_key_and_stay_apart() {
    let scratch = Scratch::new();
    let start = |number| {
        let script = format!("{PAUSE}; : >file-{number}");
        Running::spawn(&mut scratch.agentlog(&[
            "run",
            "-q",
            "--ring-size",
            "1M",
            "sh",
            "-c",
            &script,
        ]))
    };
    let mut runs: Vec<_> = (0..20).map(start).collect();
    runs.iter_mut().for_each(|run| drop(run.reach_pause()));
    runs.iter_mut().for_each(Running::resume);
    runs.iter_mut().for_each(|run| assert!(run.finish().0.success()));

    succeed(&mut scratch.agentlog(&["verify", "--all"]));
    let (mut signers, mut counters) = (BTreeSet::new(), BTreeSet::new());
    for lines in sessions(&scratch).iter().map(|session| lines_in(session)) {
        signers.insert(lines[0]["signer"].to_string());
        counters.insert(lines[0]["counter"].as_u64().unwrap());
        let written =
            lines.iter().filter(|line| line["kind"] == "open" && line["access"] == "write");
        assert_eq!(written.count(), 1);
    }
    assert_eq!((signers.len(), counters.len()), (1, 20));
}

#[test]
fn a_recording_inside_a_recording_is_in_both() {
    let scratch = Scratch::new();
    scratch.record(&[AGENTLOG, "run", "-q", "touch", "nested"]);
    wait_until("both are complete", || {
        scratch.agentlog(&["verify", "--all"]).output().unwrap().status.success()
    });
    let has_event =
        |session: &_| lines_in(session).iter().any(|line| line["path"] == scratch.path("nested"));
    assert_eq!(sessions(&scratch).iter().filter(|session| has_event(session)).count(), 2);
}

const CROWD: &str = r#"
    #include <sys/wait.h>
    #include <unistd.h>
    int main(void) {
        int gate[2];
        if (pipe(gate)) return 1;
        for (int i = 0; i < 10000; i++) {
            pid_t child = fork();
            if (child < 0) return 1;
            if (child == 0) _exit(close(gate[1]) || read(gate[0], &i, 1));
        }
        close(gate[1]);
        while (wait(0) > 0) {}
    }
"#;

#[test]
fn ten_thousand_live_processes_are_all_followed() {
    let scratch = Scratch::new();
    compile(&scratch, "crowd", CROWD, &[]);
    scratch.record(&["./crowd"]);
    let close = &of_kind(&scratch, "close")[0];
    assert_eq!(
        (&close["totals"]["fork"], &close["totals"]["exit"]),
        (&10_000.into(), &10_001.into())
    );
    assert!(close["lost"].is_null(), "{close}");
    assert_eq!(verdict(&scratch), "complete");
}
