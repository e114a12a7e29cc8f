//! `timeline`, and the filters that it shares with `tail`.

use serde_json::{Value, json};

use super::{columns, disguises, line, open, refusal, story, with_session};
use crate::support::{Scratch, stderr, succeed};

/// The second of the story at which each chosen event happened.
#[track_caller]
fn seconds(scratch: &Scratch, filter: &[&str]) -> Vec<u64> {
    let rows = columns(scratch, &[&["timeline"], filter].concat(), "data");
    let second = |row: &Value| row[0]["time"].as_u64().unwrap() / 1_000_000_000;
    rows.as_array().unwrap().iter().map(second).collect()
}

#[test]
fn each_filter_chooses_its_events() {
    let scratch = with_session(&story());
    for (filter, expected) in [
        (&["--since", "03:04:11", "--until", "+8s"][..], &[6, 7][..]),
        (&["--since", "2026-01-02 04:04:23+01:00", "--kind", "exit"], &[19, 20, 21]),
        (&["--since", "10m ago"], &[]),
        (&["--kind", "Execs,rename"], &[1, 4, 5, 8]),
        (&["--kind", "write"], &[7, 8]),
        (&["--path", "~/.aws/"], &[6]),
        (&["--path", ".profile", "--path", "*.sh"], &[1, 8]),
        (&["--host", "cdn.example"], &[9, 10, 11, 12]),
        (&["--host", "192.0.2.2", "--kind", "connect"], &[13]),
        // The connect and its outcome come before anything names the host.
        (&["--host", "DROP.example"], &[13, 14, 15, 16, 17]),
        (&["--host", "https://drop.example:443/x"], &[13, 14, 15, 16, 17]),
        (&["--process", "2", "--kind", "file,exit"], &[6, 19, 20]),
        (&["--process", "curl", "--kind", "process"], &[4, 20]),
    ] {
        assert_eq!(seconds(&scratch, filter), expected, "{filter:?}");
    }
}

#[test]
fn a_tool_call_is_chosen_by_id_or_number_with_all_that_it_caused() {
    let claim = |kind, second, fields: Value| {
        let mut claim = line(kind, second, 1, fields);
        (claim["agent"], claim["channel"]) = (json!("generic"), json!("hook"));
        claim
    };
    let call = json!({"call": "c7", "tool": "shell", "command": "make", "input": {"text": "{}"}});
    let exec =
        json!({"path": "/make", "argv": ["make"], "cwd": "/", "env": {"AGENTLOG_TOOL_CALL": "c7"}});
    let scratch = with_session(&[
        line("adopt", 0, 1, json!({"pid": 100})),
        claim("tool_call", 1, call),
        line("fork", 2, 2, json!({"parent": 1, "pid": 101})),
        line("exec", 3, 2, exec),
        open(4, 1, "/the-agents-own", "read"),
        open(5, 2, "/out", "write"),
        claim("tool_result", 6, json!({"call": "c7"})),
    ]);
    for call in ["c7", "1"] {
        assert_eq!(seconds(&scratch, &["--tool-call", call]), [1, 2, 3, 5, 6], "{call}");
    }
    assert!(refusal(&scratch, &["timeline", "--tool-call", "c8"]).contains("no tool call `c8`"));
}

#[test]
fn each_event_is_told_in_one_line() {
    let text = succeed(&mut with_session(&story()).agentlog(&["timeline"]));
    for expected in [
        "2026-01-02 (UTC)",
        "03:04:09.000      #8    2 curl         exec      /bin/curl ''",
        "go.sh        exec      /x failed: ENOENT",
        "go.sh        open      read /h/.aws/credentials",
        "rename    /h/w/t -> /h/w/l/.profile (really /h/.profile)",
        "outcome   cdn.example:443 (192.0.2.1) failed: ECONNREFUSED",
        "traffic   up.drop.example:443 (192.0.2.2) 18 KB sent, 2 B received (closed)",
        "exit      killed by SIGKILL",
    ] {
        assert!(text.lines().any(|line| line.ends_with(expected)), "{expected}\n{text}");
    }
}

#[test]
fn a_finding_follows_its_evidence() {
    let text = succeed(&mut with_session(&story()).agentlog(&["timeline", "--path", ".profile"]));
    let rows: Vec<_> = text.lines().skip(1).collect();
    assert!(rows[0].contains(" #12 ") && rows[0].contains(" rename "), "{text}");
    assert!(rows[1].contains(" #12 ") && rows[1].contains("finding   HIGH persistence:"), "{text}");
}

#[test]
fn hostile_names_and_unknown_kinds_stay_text() {
    let exec = json!({"path": "/\x1b[2J", "argv": ["innocent", "\n"], "cwd": "/"});
    let lines = [line("exec", 1, 1, exec), line("novel", 2, 1, json!({"a\r": "\u{202e}"}))];
    let text = succeed(&mut with_session(&lines).agentlog(&["timeline", "--process", "1"]));
    assert!(text.contains("'/\\x1b[2J' '\\n'") && text.contains("a\\r=\\u{202e}"), "{text}");
    assert!(text.chars().all(|character| character == '\n' || !character.is_control()), "{text}");
}

#[test]
fn an_act_is_put_down_to_the_file_that_the_kernel_was_running_at_that_moment() {
    let scratch = with_session(&disguises());
    let text = succeed(&mut scratch.agentlog(&["timeline"]));
    for expected in [
        "tee          adopt     pid 100 /bin/tee -a",
        "python3      open      write /h/.bashrc",
        "python3      finding   HIGH persistence",
        "python3      traffic   192.0.2.1:443",
        "python3      version   path=/h/w/a",
        "cat          exec      /bin/cat notes",
        "cat          open      read /h/w/notes",
    ] {
        assert!(text.contains(expected), "{expected}\n{text}");
    }
    assert!(!text.contains("innocent"), "{text}");
}

#[test]
fn a_filter_never_hides_a_loss() {
    let lines = [open(1, 1, "/a", "read"), line("lost", 2, 0, json!({"counts": {"open": 9}}))];
    let output = with_session(&lines).agentlog(&["timeline", "--path", "/b"]).output().unwrap();
    let message = stderr(&output);
    assert!(
        message.contains("lost events here: 9 open") && message.contains("No event"),
        "{message}"
    );
}

#[test]
fn a_time_that_cannot_be_read_is_refused_with_examples() {
    let message = refusal(&with_session(&story()), &["timeline", "--since", "teatime"]);
    assert!(message.contains("teatime") && message.contains("10m ago"), "{message}");
}
