//! `agentlog run` in a terminal, with and without a transcript's terminal in between.

use super::harness::*;
use super::pty::{PROMPT, Pty};
use crate::support::{AGENTLOG, Scratch, wait_until};

/// Runs `check` on a terminal in which `script` has just been started, once in each mode.
fn in_a_terminal(script: &str, check: impl Fn(Pty, &Scratch)) {
    for mode in ["", "--transcript"] {
        let scratch = Scratch::new();
        scratch.write("agent", format!("{script}\n"));
        let mut pty = Pty::shell(&scratch);
        pty.send(&format!("{AGENTLOG} run {mode} -- bash agent\n"));
        check(pty, &scratch);
    }
}

#[test]
fn the_tests_shell_does_not_inherit_ignored_signals() {
    let scratch = Scratch::new();
    let mut shell = scratch.command("env");
    shell.arg("--ignore-signal=HUP,INT,QUIT").args(super::pty::SHELL);
    let mut pty = Pty::open(shell);
    pty.send("sh -c 'kill -INT $$'\n");
    pty.expect_status(130);
}

#[test]
fn ctrl_c_ends_the_command_but_not_the_recorder() {
    in_a_terminal("echo waiting; exec cat", |mut pty, scratch| {
        pty.expect("waiting");
        pty.send("\x03");
        pty.expect_status(130);
        assert_eq!(of_kind(scratch, "agent_exit")[0]["signal"], "SIGINT");
        assert_eq!(verdict(scratch), "complete");
    });
}

#[test]
fn a_command_that_handles_ctrl_c_gets_it_once_and_goes_on() {
    let script = "trap 'echo caught $((++count))' INT; echo waiting
        until read -r -t 0.1 line; do :; done; echo total $count";
    in_a_terminal(script, |mut pty, _| {
        pty.expect("waiting");
        pty.send("\x03");
        pty.expect("caught 1");
        pty.send("\n");
        pty.expect("total 1");
        pty.expect_status(0);
    });
}

#[test]
fn ctrl_z_stops_the_job_and_fg_resumes_it() {
    in_a_terminal("echo waiting $$.; read -r line; touch $line; exit 4", |mut pty, scratch| {
        pty.expect("waiting ");
        let agent = pty.expect(".").parse().unwrap();
        for _ in 0..2 {
            pty.send("\x1a");
            pty.expect("Stopped");
            pty.expect(PROMPT);
            let is_stopped = || status_field(agent, "State").unwrap().starts_with('T');
            assert!(is_stopped());
            pty.send("fg\n");
            wait_until("the agent runs again", || !is_stopped());
        }
        pty.send("resumed\n");
        pty.expect_status(4);
        assert!(has_seen(scratch, "resumed"));
    });
}

#[test]
fn a_command_that_stops_itself_returns_the_prompt() {
    in_a_terminal("kill -STOP $$; echo awake", |mut pty, _| {
        pty.expect("Stopped");
        pty.expect(PROMPT);
        pty.send("fg\n");
        pty.expect("awake");
        pty.expect_status(0);
    });
}

#[test]
fn a_background_job_leaves_the_keys_to_the_shell_until_fg() {
    for mode in ["", "--transcript"] {
        let scratch = Scratch::new();
        scratch.write("agent", "echo waiting; read -r line; echo got $line");
        let mut pty = Pty::shell(&scratch);
        pty.send(&format!("{AGENTLOG} run {mode} -- sh agent &\n"));
        pty.expect("waiting");
        pty.send("echo $((6 * 7))\n");
        pty.expect("42\r\n");
        pty.send("fg\n");
        pty.expect("fg\r\n");
        pty.expect("sh agent");
        pty.send("keys\r");
        pty.expect("got keys");
        pty.expect_status(0);
    }
}

#[test]
fn input_typed_ahead_reaches_the_command_with_its_end() {
    for mode in ["", "--transcript"] {
        let scratch = Scratch::new();
        let mut pty = Pty::shell(&scratch);
        pty.send(&format!("echo $((6 * 7)); {AGENTLOG} run {mode} -- tr a-z A-Z\n"));
        pty.expect("42\r\n");
        pty.send("early\n\x04");
        pty.expect("EARLY");
        pty.expect_status(0);
    }
}

#[test]
fn a_resize_reaches_the_command() {
    let script = "trap 'stty size; exit' WINCH; stty size; while :; do read -r -t 0.1; done";
    in_a_terminal(script, |mut pty, _| {
        pty.expect("30 100");
        pty.resize(120, 40);
        pty.expect("40 120");
        pty.expect_status(0);
    });
}

#[test]
fn an_interactive_shell_has_job_control() {
    in_a_terminal("PS1='inner> ' exec bash --norc -i", |mut pty, _| {
        assert!(!pty.expect("inner> ").contains("job control"));
        pty.send("sh -c 'echo wait''ing; exec cat'\n");
        pty.expect("waiting");
        pty.send("\x03");
        pty.expect("inner> ");
        pty.send("exit 5\n");
        pty.expect_status(5);
    });
}

#[test]
fn closing_the_terminal_hangs_up_on_the_command_and_completes_the_record() {
    in_a_terminal("echo waiting; exec sleep 600", |mut pty, scratch| {
        pty.expect("waiting");
        pty.close();
        assert_eq!(final_verdict(scratch), "complete");
        assert_eq!(of_kind(scratch, "agent_exit")[0]["signal"], "SIGHUP");
    });
}
