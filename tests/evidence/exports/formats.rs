//! JSON lines, CSV and Timesketch, and what every export shares.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use super::{HOSTILE, begin_story, export, exported, files_below, said, tamper, whole_story};
use crate::evidence::tools::{export_bundle, refuse};
use crate::support::{AGENTLOG, Scratch, succeed};

fn field(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[test]
fn a_recorded_session_is_exported_line_for_line() {
    let scratch = Scratch::new();
    scratch.record_shell("touch made; /bin/true --token=FAKE123456");
    let rows = exported(&scratch, "jsonl", &[]);
    assert_eq!(field(&rows, "data"), json!(scratch.lines()));
    let events = scratch.query("SELECT session, seq, time, process FROM events ORDER BY seq");
    for name in ["session", "seq", "time", "process"] {
        assert_eq!(field(&rows, name), field(&events, name));
    }
    let made = rows.iter().find(|row| row["data"]["path"] == scratch.path("made")).unwrap();
    assert_eq!(made["program"], "touch");
    assert_eq!(made["pid"], scratch.value("SELECT pid FROM processes WHERE argv[1] = 'touch'"));
    for format in ["jsonl", "csv", "ocsf", "timesketch"] {
        let text = succeed(&mut export(&scratch, format, &[]));
        assert!(text.contains("--token=") && !text.contains("FAKE123456"), "{format}");
    }
}

#[test]
fn sessions_kinds_and_times_choose_the_rows() {
    let scratch = Scratch::new();
    let (one, two) = (whole_story(&scratch, "one"), whole_story(&scratch, "two"));
    let hosts = |args: &[&str]| {
        field(&exported(&scratch, "jsonl", &[&["--kind", "unlink"], args].concat()), "host")
    };
    assert_eq!(hosts(&[&two, &one, &two]), json!(["two", "one"]));
    assert_eq!(hosts(&["--all"]).as_array().unwrap().len(), 2);

    let period = ["--since", "2026-01-02T03:04:12Z", "--until", "+13s", "--kind", "open,dns"];
    let rows = exported(&scratch, "jsonl", &[&[&one[..]], &period[..]].concat());
    assert_eq!(field(&rows, "kind"), json!(["open", "open", "dns_question"]));
    assert!(said(&mut export(&scratch, "csv", &["--kind", "mknod"])).contains("no event matches"));
    crate::evidence::tools::refuse(
        &mut export(&scratch, "csv", &["--kind", "opne"]),
        "name a group",
    );
}

#[test]
fn no_csv_cell_is_a_formula() {
    let scratch = Scratch::new();
    whole_story(&scratch, HOSTILE);
    let text = succeed(&mut export(&scratch, "csv", &[]));
    let rows: Vec<_> = csv::Reader::from_reader(text.as_bytes()).into_records().collect();
    let rows: Vec<_> = rows.into_iter().map(Result::unwrap).collect();
    assert_eq!(json!(rows.len()), scratch.value("SELECT count(*) FROM events"));
    let cells = || rows.iter().flatten();
    assert!(cells().any(|cell| cell == "'=cmd|x"));
    assert_eq!(cells().find(|cell| cell.starts_with(['=', '+', '-', '@'])), None);
    assert_eq!(cells().find(|cell| cell.contains(char::is_control)), None);
    let exact = |row: &csv::StringRecord| serde_json::from_str::<Value>(&row[row.len() - 1]);
    assert_eq!(exact(&rows[1]).unwrap()["name"], HOSTILE);
}

#[test]
fn timesketch_gets_its_three_fields_and_nothing_nested() {
    let scratch = Scratch::new();
    let id = whole_story(&scratch, "box");
    let events = exported(&scratch, "timesketch", &[]);
    for event in &events {
        assert!(["message", "datetime", "timestamp_desc"].iter().all(|it| event[it].is_string()));
        assert!(event.as_object().unwrap().values().all(|it| it.is_string() || it.is_number()));
        assert!(event["session"] == id && event["seq"].is_u64());
    }
    let deleted = events.iter().find(|event| event["kind"] == "unlink").unwrap();
    assert_eq!(deleted["datetime"], "2026-01-02T03:04:15.000000+00:00");
    assert_eq!(deleted["message"], "sh (pid 101): unlink /h/w/b failed: EACCES");
}

#[test]
fn a_tampered_session_is_refused_and_an_earlier_export_is_kept() {
    let scratch = Scratch::new();
    whole_story(&scratch, "sound");
    let mut session = begin_story(&scratch, "box");
    session.close("ended");
    tamper(&session);
    scratch.write("out", "earlier");
    for format in ["jsonl", "csv", "ocsf", "timesketch"] {
        refuse(&mut export(&scratch, format, &["--all", "-o", "out"]), "is tampered");
    }
    refuse(&mut export(&scratch, "parquet", &[&session.id, "-o", "set"]), "is tampered");
    assert_eq!(files_below(&scratch.work), ["out"]);
    assert_eq!(fs::read_to_string(scratch.path("out")).unwrap(), "earlier");
    let salvaged = exported(&scratch, "jsonl", &[&session.id, "--unverified"]);
    assert!(!salvaged.is_empty() && salvaged.iter().all(|row| row["verdict"] == "tampered"));
}

#[test]
fn a_write_that_fails_or_is_killed_leaves_nothing() {
    let scratch = Scratch::new();
    whole_story(&scratch, "box");
    // Past the limit a write fails if the signal is ignored, and otherwise kills the program.
    for signal in ["trap '' XFSZ", "ulimit -c 0"] {
        let script = format!("{signal}; ulimit -f 2; exec $0 export --format jsonl -o out");
        let output = scratch.command("sh").args(["-c", &script, AGENTLOG]).output().unwrap();
        assert!(!output.status.success());
        assert_eq!(files_below(&scratch.work), [""; 0]);
    }
    assert_eq!(said(&mut export(&scratch, "jsonl", &["-o", "out", "--kind", "lost"])), "");
    assert_eq!(fs::metadata(scratch.path("out")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn progress_is_drawn_on_a_terminal() {
    let scratch = Scratch::new();
    whole_story(&scratch, "box");
    let line = format!("stty cols 80; {AGENTLOG} export --format jsonl -o out");
    let mut terminal = scratch.command("script");
    let screen = succeed(terminal.env("TERM", "xterm").args(["-qec", &line, "/dev/null"]));
    assert!(screen.contains("/34 events"), "{screen:?}");
}

#[test]
fn an_option_that_would_be_ignored_or_do_harm_is_refused() {
    let scratch = Scratch::new();
    whole_story(&scratch, "box");
    export_bundle(&scratch, "b.tar", &[]);
    let ledger = scratch.session().join("ledger.jsonl.zst").display().to_string();
    let cases: [(&str, &[&str], &str); 10] = [
        ("csv", &["--redact-path", "/h/**"], "only for bundles"),
        ("parquet", &["--no-contents", "-o", "set"], "only for bundles"),
        ("bundle", &["--path", "/h", "-o", "x"], "whole kinds"),
        ("asciicast", &["--since", "+1s"], "leave out the filters"),
        ("parquet", &[], "name a folder"),
        ("parquet", &["-o", "b.tar"], "is a file"),
        ("csv", &["-o", "new/"], "is a folder"),
        ("csv", &["-o", "gs://bucket/x"], "cannot write to gs://"),
        ("csv", &["-o", &ledger], "part of the record"),
        ("csv", &["b.tar", "-o", "b.tar"], "part of the record"),
    ];
    for (format, args, message) in cases {
        refuse(&mut export(&scratch, format, args), message);
    }
    assert_eq!(files_below(&scratch.work), ["b.tar"]);
}
