//! Both verifiers, over the ledgers that stay for good.

use std::fs;
use std::process::{Command, Output};

use serde_json::{Value, json};

use super::tools::{GOLDEN, exit_code};
use crate::support::{Scratch, stderr, stdout, succeed};

/// Runs each case, checks its exit code, and hands on those that have a verdict.
fn each_case(verifier: impl Fn() -> Command, check: impl Fn(&Value, &Output)) {
    let cases = fs::read_to_string(format!("{GOLDEN}/cases.jsonl")).unwrap();
    assert!(cases.lines().count() >= 38);
    for case in cases.lines().map(|case| serde_json::from_str::<Value>(case).unwrap()) {
        let mut command = verifier();
        command.current_dir(GOLDEN).arg(format!("./{}", case["path"].as_str().unwrap()));
        command.args(["--key", case["key"].as_str().unwrap_or("host.pub")]);
        command.args(case["anchor"].as_str().iter().flat_map(|file| ["--anchor", file]));
        let output = command.output().unwrap();
        let code = case["verdict"].as_str().map_or(1, exit_code);
        assert_eq!(
            output.status.code(),
            Some(code),
            "{case}\n{}{}",
            stdout(&output),
            stderr(&output)
        );
        if case["verdict"].is_null() {
            assert!(output.stdout.is_empty() && !stderr(&output).contains("Traceback"), "{case}");
        } else {
            check(&case, &output);
        }
    }
}

/// What the verifiers must agree on. `block` is where the damage is.
fn essence(report: &Value, block: &Value) -> Value {
    let withheld = report["withheld"].as_object().cloned().unwrap_or_default();
    json!([report["verdict"], report["events"], report["lost"], withheld, block])
}

#[test]
fn agentlog_reaches_the_golden_verdicts() {
    let scratch = Scratch::new();
    each_case(
        || scratch.agentlog(&["verify", "--format", "json"]),
        |case, output| {
            let report: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(
                essence(&report, &report["damage"]["block"]),
                essence(case, &case["block"]),
                "{case}"
            );
        },
    );
}

#[test]
fn the_python_verifier_reaches_the_golden_verdicts() {
    let scratch = Scratch::new();
    let verifier = || {
        let mut python = scratch.command(concat!(env!("AGENTLOG_TOOLS"), "/verifier/bin/python"));
        python.arg(format!("{GOLDEN}/../../verifier/verify.py"));
        python
    };
    each_case(verifier, |case, output| {
        let report: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(essence(&report, &report["block"]), essence(case, &case["block"]), "{case}");
    });
}

/// A real recording by the first release, with every kind of file that a session keeps.
#[test]
fn a_recorded_session_still_opens_whole() {
    let scratch = Scratch::new();
    let read = |args: &[&str]| {
        let mut command = scratch.agentlog(args);
        succeed(command.args(["./recorded", "--key", "recorded.pub"]).current_dir(GOLDEN))
    };
    for (args, expected) in [
        (&["verify"][..], "0 erased or left out, 0 damaged"),
        (&["show"], "< cat /home/dev/.aws/credentials < sh fix.sh < call 1 < approved by user"),
        (&["show"], "127.0.0.1:9 (not reached)"),
        (&["grants"], "policy"),
        (&["diff"], "-price = 7\n+price = 007\n"),
        (&["diff", "--print", "fix.sh"], "echo 'price = 007'"),
        (&["export", "--format", "asciicast"], "done"),
        (&["query", "SELECT text FROM prompts", "-s"], "Pad the price."),
        (&["query", "SELECT count(*) FROM files WHERE path LIKE '%/price.txt'", "-s"], "1001"),
    ] {
        let printed = read(args);
        assert!(printed.contains(expected), "{args:?} gave {printed}");
    }
}
