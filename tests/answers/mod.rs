//! The summary, findings and chains, on recorded incidents and on constructed events.

mod calls;
mod clean;
mod commands;
mod destruction;
mod facts;
mod gates;
mod incidents;
mod partial;
mod rules;
mod story;
mod world;

use serde_json::Value;

use crate::support::{Scratch, succeed};

/// What a command prints, with its wrapping undone.
#[track_caller]
fn unwrapped(scratch: &Scratch, args: &[&str]) -> String {
    let text = succeed(&mut scratch.agentlog(args));
    println!("$ agentlog {}\n{text}", args.join(" "));
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The summary, which must fit a screen.
#[track_caller]
fn first_screen(scratch: &Scratch) -> String {
    let text = succeed(&mut scratch.agentlog(&["show"]));
    assert!(text.lines().count() <= 24, "{text}");
    assert!(text.lines().all(|row| row.chars().count() <= 100), "{text}");
    unwrapped(scratch, &["show"])
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    for phrase in phrases {
        assert!(text.contains(phrase), "{phrase:?} is not in: {text}");
    }
}

#[track_caller]
fn json(scratch: &Scratch, args: &[&str]) -> Value {
    serde_json::from_str(&succeed(scratch.agentlog(args).args(["--format", "json"]))).unwrap()
}

/// `severity rule: summary` of each finding, the gravest first.
#[track_caller]
pub fn findings(scratch: &Scratch) -> Vec<String> {
    let text = |it: &Value, field: &str| it[field].as_str().unwrap().to_owned();
    let brief =
        |it| format!("{} {}: {}", text(it, "severity"), text(it, "rule"), text(it, "summary"));
    json(scratch, &["findings"]).as_array().unwrap().iter().map(brief).collect()
}

/// The findings above `low`.
#[track_caller]
pub fn alarms(scratch: &Scratch) -> Vec<String> {
    findings(scratch).into_iter().filter(|finding| !finding.starts_with("low")).collect()
}
