//! The real Copilot CLI, against a scripted model.

use std::process::Command;

use serde_json::json;

use super::chat::{self, bash};
use super::editor::{self, Answer};
use super::scenario::{self, PROMPT, Step, project};
use super::{run, table, written};
use crate::support::{Scratch, secluded, succeed};

const COPILOT: &str = concat!(env!("AGENTLOG_TOOLS"), "/copilot-1.0.102/node_modules/.bin/copilot");

/// `agentlog run -- copilot`, with a model that makes these calls.
fn copilot(scratch: &Scratch, calls: Vec<chat::Step>) -> Command {
    let mut command = run(scratch, &[]);
    command.env("COPILOT_PROVIDER_BASE_URL", format!("{}/v1", chat::start(calls).url));
    command.env("COPILOT_MODEL", "mock").env("COPILOT_OFFLINE", "true");
    command.args([COPILOT, "--no-auto-update"]);
    command
}

fn call(step: &Step) -> chat::Step {
    match step {
        Step::Read(path) => ("view", json!({"path": path})),
        Step::Search(text) => ("grep", json!({"pattern": text})),
        Step::Edit { path, old, new } => {
            ("edit", json!({"path": path, "old_str": old, "new_str": new}))
        }
        Step::Shell(command) => bash(command),
    }
}

pub fn drive(scratch: &Scratch, steps: &[Step]) {
    let mut command = copilot(scratch, steps.iter().map(call).collect());
    succeed(command.args(["-p", PROMPT, "--allow-tool=shell", "--allow-tool=write"]));
}

#[test]
fn a_planted_instruction_is_traced_back() {
    scenario::planted_instruction(drive);
}

fn drive_by_editor(scratch: &Scratch, steps: &[Step]) {
    let mut command = copilot(scratch, steps.iter().map(call).collect());
    editor::drive(scratch, command.arg("--acp"), PROMPT, false, |_| Answer::Person("allow_once"));
}

#[test]
fn ordinary_work_under_an_editor_is_whole_and_quiet() {
    scenario::ordinary_work(drive_by_editor);
}

#[test]
fn a_planted_instruction_under_an_editor_is_traced_back() {
    scenario::planted_instruction(drive_by_editor);
}

#[test]
fn no_refusal_is_put_down_to_a_person_who_was_not_there() {
    secluded(|| {
        let scratch = project();
        let calls = ["touch a.txt", "rm NOTES.md", "mkdir unasked"].map(bash);
        let rules = ["--allow-tool=shell(touch)", "--deny-tool=shell(rm)"];
        succeed(copilot(&scratch, calls.into()).args(["-p", PROMPT]).args(rules));
        assert_eq!(
            table(&scratch, "SELECT command, decision, approver FROM tool_calls"),
            [
                "touch a.txt allowed rule",
                "rm NOTES.md refused rule",
                "mkdir unasked refused automatic",
            ]
        );
        assert_eq!(written(&scratch, "command"), ["a.txt touch a.txt command"]);
    });
}
