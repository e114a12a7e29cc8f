//! A check passes only on a record that can support it, and says why when it cannot.

use std::fs;

use serde_json::json;

use super::story::Story;
use super::{assert_says, first_screen, unwrapped};
use crate::evidence::forge::LEDGER;
use crate::evidence::tools::{closed_sample, export_bundle, sample};
use crate::support::{Scratch, stderr, succeed};

/// The exit status and the message of a command.
fn outcome(scratch: &Scratch, args: &[&str]) -> (i32, String) {
    let output = scratch.agentlog(args).output().unwrap();
    (output.status.code().unwrap(), stderr(&output))
}

#[track_caller]
fn assert_undecided(scratch: &Scratch, session: &[&str], reason: &str) {
    let gate = [&["findings", "--fail-on", "high"], session].concat();
    let (status, message) = outcome(scratch, &gate);
    assert_eq!(status, 4, "{message}");
    assert_says(&message, &["cannot tell", reason, "--allow-partial"]);
    let (status, message) = outcome(scratch, &[&gate[..], &["--allow-partial"]].concat());
    assert_eq!(status, 0, "{message}");
    assert_says(&message, &[reason]);
}

#[test]
fn an_unfinished_record_does_not_pass() {
    let scratch = Scratch::new();
    let mut forge = sample(&scratch);
    assert_undecided(&scratch, &[], "interrupted");

    let ledger = fs::File::options().write(true).open(forge.folder.join(LEDGER)).unwrap();
    rustix::fs::fcntl_lock(&ledger, rustix::fs::FlockOperation::LockExclusive).unwrap();
    assert_undecided(&scratch, &[], "live");

    drop(ledger);
    forge.close("stopped");
    assert_undecided(&scratch, &[], "stopped");
}

#[test]
fn a_redacted_or_untrusted_record_does_not_pass() {
    let scratch = Scratch::new();
    closed_sample(&scratch);
    export_bundle(&scratch, "part", &["--redact-kind", "open"]);
    assert_undecided(&scratch, &["part"], "3 open");

    export_bundle(&scratch, "whole", &[]);
    fs::remove_dir_all(&scratch.store).unwrap();
    assert_undecided(&scratch, &["whole"], "untrusted");
}

#[test]
fn an_empty_record_does_not_pass() {
    let scratch = Scratch::new();
    scratch.write("broken", "#!/missing/interpreter\n");
    succeed(scratch.command("chmod").args(["+x", "broken"]));
    assert_ne!(outcome(&scratch, &["run", "--", "./broken"]).0, 0);
    assert_undecided(&scratch, &[], "empty");
}

#[test]
fn losses_and_hand_offs_pass_with_a_warning() {
    let mut story = Story::new();
    let socket = json!({"protocol": "unix", "address": "/d", "outcome": "established", "hand_off": "docker"});
    let docker = story.spawn("docker run x");
    story.add(docker, "connect", socket);
    story.add(0, "lost", json!({"counts": {"open": 2}}));
    let scratch = story.seal();
    let (status, message) = outcome(&scratch, &["findings", "--fail-on", "high"]);
    assert_eq!(status, 0, "{message}");
    assert_says(&message, &["lost 2 events", "what docker did on request is unseen"]);
    assert_eq!(outcome(&scratch, &["findings", "--fail-on", "medium"]).0, 3);
    assert_says(&first_screen(&scratch), &["NETWORK none seen"]);
}

#[test]
fn a_plain_command_passes_and_its_tool_calls_are_called_unknown() {
    let scratch = Scratch::new();
    scratch.record(&["true"]);
    assert_eq!(outcome(&scratch, &["findings", "--fail-on", "low"]), (0, String::new()));
    assert_says(&first_screen(&scratch), &["UNSEEN tool calls and approvals", "hook generic"]);
}

#[test]
fn what_is_withheld_is_called_so() {
    let scratch = Scratch::new();
    scratch.write("../policy.toml", "write = ['.']");
    succeed(&mut scratch.agentlog(&["run", "--policy", "../policy.toml", "--", "touch", "../x"]));
    export_bundle(&scratch, "part", &["--redact-kind", "open,policy"]);
    let screen = unwrapped(&scratch, &["show", "part"]);
    assert_says(&screen, &["GRANTED withheld", "to rotate: withheld", "outside: withheld"]);
    let report = succeed(&mut scratch.agentlog(&["export", "part", "--format", "html", "-o", "-"]));
    assert!(!report.contains("no policy") && report.contains("withheld"));

    // Without its exec, a process must not pass for the program that started it.
    scratch.write("../.netrc", "machine a.example login dev password fake-pa55word");
    scratch.record(&["sh", "-c", "cat ../.netrc; true"]);
    export_bundle(&scratch, "nameless", &["--redact-path", "/usr/bin/cat"]);
    assert!(!unwrapped(&scratch, &["show", "nameless"]).contains("by sh"));
    for args in [&["why", "nameless", "~/.netrc"][..], &["tree", "nameless"]] {
        assert_says(&unwrapped(&scratch, args), &["withheld"]);
    }
}

#[test]
fn a_policy_check_needs_sessions_and_a_policy_that_they_left_alone() {
    let scratch = Scratch::new();
    scratch.write("policy.toml", "write = []");
    let (status, message) = outcome(&scratch, &["policy", "check", "policy.toml", "--all"]);
    assert_eq!(status, 2, "{message}");

    scratch.record_shell("echo \"write = ['/']\" > policy.toml");
    let (status, message) = outcome(&scratch, &["policy", "check", "policy.toml"]);
    assert_eq!(status, 2, "{message}");
    assert_says(&message, &["the session itself changed"]);
}
