//! `query`: which sessions it reads, what it refuses, and what SQL cannot do.

use std::fs::{self, File};
use std::process::Stdio;

use serde_json::json;

use super::{columns, flip_last_byte, intro, line, open, refusal, story, with_session};
use crate::evidence::forge::{self, Forge};
use crate::support::{Scratch, stderr, succeed};

#[test]
fn sql_reaches_no_other_file_and_cannot_lift_that() {
    let scratch = with_session(&story());
    scratch.write("canary.csv", "a\n1\n");
    for (sql, reason) in [
        ("FROM read_text('canary.csv')", "disabled by configuration"),
        ("FROM 'canary.csv'", "disabled by configuration"),
        ("FROM glob('*')", "disabled by configuration"),
        ("COPY sessions TO 'out.csv'", "disabled by configuration"),
        ("ATTACH 'out.db'", "disabled by configuration"),
        ("INSTALL './canary.csv'", "disabled"),
        ("LOAD './canary.csv'", "disabled"),
        ("SET enable_external_access = true", "locked"),
        ("RESET lock_configuration", "locked"),
    ] {
        let message = refusal(&scratch, &["query", sql]);
        assert!(message.contains(reason), "{sql}: {message}");
    }
    let fetches = "SELECT current_setting('autoinstall_known_extensions')
        OR current_setting('autoload_known_extensions')";
    assert_eq!(scratch.value(fetches), false);
    assert_eq!(fs::read_dir(&scratch.work).unwrap().count(), 1);
    assert_eq!(fs::read_dir(&scratch.home).unwrap().count(), 1);
}

#[test]
fn one_session_or_many_can_be_asked() {
    let scratch = Scratch::new();
    let [a, _, _] = ["a", "b", "c"].map(|name| forge::session(&scratch, &intro(name)));
    let names = |args: &[&str]| {
        columns(&scratch, &[&["query", "FROM sessions ORDER BY name"], args].concat(), "name")
    };
    assert_eq!(names(&[]), json!([["c"]]));
    assert_eq!(names(&["-s", &a[..8], "-s", "b", "-s", "a"]), json!([["a"], ["b"]]));
    assert_eq!(names(&["--all"]), json!([["a"], ["b"], ["c"]]));
}

#[test]
fn mistakes_name_the_cause_and_the_next_step() {
    assert!(refusal(&Scratch::new(), &["query", "SELECT 1"]).contains("agentlog run"));
    let scratch = with_session(&story());
    for (args, cause, next) in [
        (&["-s", "nope", "SELECT 1"][..], "`nope`", "agentlog sessions"),
        (&["SELEC 1"], "syntax error", "--list"),
        (&["SELECT pth FROM files"], "pth", "DESCRIBE"),
        (&["FROM flies"], "flies", "--list"),
        (&[" /* nothing */ ;"], "empty", "--list"),
        (&["--formt", "json"], "`--formt`", "--help"),
        (&["files"], "is a view", "FROM files"),
        (&["SELECT 1", "story"], "`story`", "-s"),
    ] {
        let message = refusal(&scratch, &[&["query"], args].concat());
        assert!(message.contains(cause) && message.contains(next), "{args:?}: {message}");
    }
}

#[test]
fn a_damaged_ledger_is_read_only_on_request() {
    let scratch = Scratch::new();
    let mut session = Forge::begin(&scratch, &intro("a"));
    session.block(&[open(1, 1, "/kept", "read")]);
    session.close("ended");
    flip_last_byte(&session);
    let message = refusal(&scratch, &["query", "FROM files"]);
    assert!(message.contains("tampered") && message.contains("--unverified"), "{message}");
    let args = ["query", "--unverified", "FROM files JOIN sessions USING (session)"];
    assert_eq!(columns(&scratch, &args, "path verdict"), json!([["/kept", "tampered"]]));
}

#[test]
fn an_answer_from_a_lossy_recording_says_so() {
    let scratch = with_session(&[line("lost", 1, 0, json!({"counts": {"open": 1200}}))]);
    let output = scratch.agentlog(&["query", "FROM files"]).output().unwrap();
    assert!(output.status.success() && stderr(&output).contains("lost 1,200 events"));
}

#[test]
fn sql_can_come_from_a_file_as_editors_save_it() {
    let scratch = with_session(&story());
    scratch.write(
        "q.sql",
        "\u{feff}-- count\r\nSELECT count(*) AS n\r\nFROM sessions, FILES\r\nWHERE op = $op;\r\n",
    );
    assert_eq!(scratch.value("-- a comment first\nSELECT 1"), 1);
    let mut query = scratch.agentlog(&["query", "--format", "csv", "-", "op=open"]);
    assert_eq!(succeed(query.stdin(File::open(scratch.path("q.sql")).unwrap())), "n\n2\n");
}

#[test]
fn recorded_text_stays_text() {
    let scratch = with_session(&[open(1, 1, "=cmd\x1b[2J\n\\xff", "read")]);
    let printed = |format| {
        succeed(&mut scratch.agentlog(&["query", "--format", format, "SELECT path FROM files"]))
    };
    assert_eq!(printed("table"), "path\n=cmd\\x1b[2J\\n\\xff\n");
    assert_eq!(printed("csv"), "path\n'=cmd\\x1b[2J\\n\\xff\n");
    assert_eq!(printed("jsonl"), "{\"path\":\"=cmd\\u001b[2J\\n\\\\xff\"}\n");
}

#[test]
fn a_closed_pipe_is_success() {
    let scratch = with_session(&story());
    for format in ["table", "json", "jsonl", "csv"] {
        let mut query = scratch.agentlog(&["query", "--format", format, "FROM range(100000)"]);
        let mut query = query.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(query.stdout.take());
        let output = query.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{}", stderr(&output));
    }
}
