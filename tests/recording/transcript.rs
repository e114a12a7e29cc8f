//! `run --transcript`, and its export as an asciicast.

use std::fs;

use serde_json::{Value, json};

use super::harness::*;
use super::pty::{PROMPT, Pty};
use crate::support::{AGENTLOG, Scratch, stderr, stdout, succeed};

const EXPORT: [&str; 5] = ["export", "--format", "asciicast", "-o", "session.cast"];
const FILE: &str = "contents/transcript.zst";

/// The header, and the events.
fn cast(scratch: &Scratch) -> (Value, Vec<(f64, String, String)>) {
    succeed(&mut scratch.agentlog(&EXPORT));
    let cast = fs::read_to_string(scratch.path("session.cast")).unwrap();
    let mut lines = cast.lines();
    let header = serde_json::from_str(lines.next().unwrap()).unwrap();
    (header, lines.map(|line| serde_json::from_str(line).unwrap()).collect())
}

fn played(events: &[(f64, String, String)]) -> String {
    assert!(events.is_sorted_by(|one, next| one.0 <= next.0));
    events.iter().filter(|event| event.1 == "o").map(|event| event.2.as_str()).collect()
}

fn stored(scratch: &Scratch) -> String {
    let file = fs::File::open(scratch.session().join(FILE)).unwrap();
    String::from_utf8(zstd::decode_all(file).unwrap()).unwrap()
}

#[test]
fn a_terminal_session_is_kept_without_its_keystrokes() {
    let scratch = Scratch::new();
    let script =
        "read -rsp 'Passphrase: ' typed; echo; echo length ${#typed}; read -r; tty -s && echo tty";
    scratch.write("agent", script);
    let mut pty = Pty::shell(&scratch);
    pty.send(&format!("stty -g >before; {AGENTLOG} run --transcript bash agent; stty -g >after\n"));
    pty.expect("Passphrase: ");
    pty.send("opensesame\n");
    pty.expect("length 10");
    pty.resize(90, 20);
    pty.send("\n");
    pty.expect("tty\r\n");
    pty.expect(PROMPT);
    assert_eq!(fs::read(scratch.path("before")).unwrap(), fs::read(scratch.path("after")).unwrap());

    assert!(!stored(&scratch).contains("opensesame"));
    let (header, events) = cast(&scratch);
    assert_eq!(json!([header["version"], header["width"], header["height"]]), json!([2, 100, 30]));
    assert_eq!(played(&events), "Passphrase: \r\nlength 10\r\n\r\ntty\r\n");
    assert!(events.iter().any(|event| event.1 == "r" && event.2 == "90x20"), "{events:?}");
}

#[test]
fn piped_output_passes_through_exactly_and_is_stored_scrubbed() {
    let scratch = Scratch::new();
    let token = concat!("ghp", "_FAKE567890abcdefghijklmnopqrstuvwxyz");
    let (first, second) = token.split_at(12);
    let script =
        format!("printf 'a {first}'; sleep 0.3; echo {second} b; seq 50000; echo oops >&2");
    scratch.write("agent", script);
    let run = ["run", "--transcript", "--user", NOBODY_IN_PARTICULAR, "sh", "agent"];
    let output = scratch.agentlog(&run).output().unwrap();
    let numbers: String = (1..=50_000).map(|number| format!("{number}\n")).collect();
    assert_eq!(stdout(&output), format!("a {token} b\n{numbers}"));
    assert!(stderr(&output).starts_with("oops\n"), "{}", stderr(&output));

    assert!(!stored(&scratch).contains("FAKE") && !stored(&scratch).contains("xyz"));
    let played = played(&cast(&scratch).1);
    assert_contains(&played, "a [secret:");
    assert_contains(&played, "oops\r\n");
    assert!(played.replace("oops\r\n", "").ends_with(&numbers.replace('\n', "\r\n")));
}

#[test]
fn a_reader_that_leaves_ends_the_command_as_usual() {
    let scratch = Scratch::new();
    let pipeline = format!("{AGENTLOG} run --transcript yes | head -n 1");
    assert_eq!(succeed(scratch.command("sh").args(["-c", &pipeline])), "y\n");
    assert_eq!(of_kind(&scratch, "agent_exit")[0]["signal"], "SIGPIPE");
}

#[test]
fn a_changed_erased_or_absent_transcript_is_refused() {
    let scratch = Scratch::new();
    let refusal = || {
        let output = scratch.agentlog(&EXPORT).output().unwrap();
        assert!(!output.status.success());
        stderr(&output)
    };
    succeed(&mut scratch.agentlog(&["run", "--transcript", "echo", "guilty"]));
    let forged = stored(&scratch).replace("guilty", "blameless");
    let path = scratch.session().join(FILE);
    fs::write(&path, zstd::encode_all(forged.as_bytes(), 1).unwrap()).unwrap();
    assert_contains(&refusal(), "is damaged at byte 0");
    fs::remove_file(path).unwrap();
    assert_contains(&refusal(), "was erased");
    assert_eq!(verdict(&scratch), "complete");

    scratch.record(&["echo", "unseen"]);
    assert_contains(&refusal(), "record one with `run --transcript`");
}
