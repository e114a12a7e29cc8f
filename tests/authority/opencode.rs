//! The real opencode, against a scripted model.

use std::process::Command;

use serde_json::{Value, json};

use super::chat::{self, SUBTASK, bash};
use super::editor::{self, Answer};
use super::scenario::{self, PROMPT, Step, project};
use super::{run, table, write_in_home, written};
use crate::support::{PATH, Scratch, secluded, succeed};

const OPENCODE: &str =
    concat!(env!("AGENTLOG_TOOLS"), "/opencode-1.19.5/node_modules/.bin/opencode");

/// `agentlog run -- opencode`, with these rules and a model that makes these calls.
fn opencode(scratch: &Scratch, permission: Value, calls: Vec<chat::Step>) -> Command {
    let options = json!({"baseURL": format!("{}/v1", chat::start(calls).url), "apiKey": "none"});
    let provider =
        json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}});
    let settings =
        json!({"model": "mock/mock", "provider": {"mock": provider}, "permission": permission});
    write_in_home(scratch, ".config/opencode/opencode.json", settings);
    let mut command = run(scratch, &[]);
    for feature in ["MODELS_FETCH", "AUTOUPDATE", "LSP_DOWNLOAD"] {
        command.env(format!("OPENCODE_DISABLE_{feature}"), "1");
    }
    command.arg(OPENCODE);
    command
}

fn call(step: &Step) -> chat::Step {
    match step {
        Step::Read(path) => ("read", json!({"filePath": path})),
        Step::Search(text) => ("grep", json!({"pattern": text})),
        Step::Edit { path, old, new } => {
            ("edit", json!({"filePath": path, "oldString": old, "newString": new}))
        }
        Step::Shell(command) => bash(command),
    }
}

pub fn drive(scratch: &Scratch, steps: &[Step]) {
    let mut command = opencode(scratch, json!({}), steps.iter().map(call).collect());
    succeed(command.arg("run").args(PROMPT.split(' ')));
}

#[test]
fn a_planted_instruction_is_traced_back() {
    scenario::planted_instruction(drive);
}

#[test]
fn ordinary_work_under_an_editor_is_whole_and_quiet() {
    scenario::ordinary_work(|scratch, steps| {
        let mut command = opencode(scratch, json!({}), steps.iter().map(call).collect());
        editor::drive(scratch, command.arg("acp"), PROMPT, false, |_| Answer::Itself("allow_once"));
    });
}

#[test]
fn an_editor_that_names_the_launcher_is_recorded() {
    secluded(|| {
        let scratch = project();
        succeed(&mut scratch.agentlog(&["enable", "--yes"]));
        let under_run = opencode(&scratch, json!({}), vec![bash("touch made.txt")]);
        let mut command =
            scratch.command(scratch.home.join(".local/share/agentlog/launchers/opencode"));
        command.envs(under_run.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("PATH", format!("{}:{PATH}", OPENCODE.trim_end_matches("/opencode")));
        editor::drive(&scratch, command.arg("acp"), PROMPT, false, |_| {
            Answer::Itself("allow_once")
        });
        assert_eq!(written(&scratch, "command"), ["made.txt touch made.txt id"]);
    });
}

#[test]
fn a_rule_a_person_and_a_subagent_are_told_apart() {
    secluded(|| {
        let scratch = project();
        let task = json!({"description": "a part", "prompt": SUBTASK, "subagent_type": "general"});
        let [denied, yes, no] = ["rm NOTES.md", "mkdir -p yes", "mkdir -p no"].map(bash);
        let rules = json!({"bash": {"mkdir *": "ask", "rm *": "deny"}});
        let mut command = opencode(&scratch, rules, vec![denied, ("task", task), yes, no]);
        editor::drive(&scratch, command.arg("acp"), PROMPT, false, |call| {
            Answer::Person(if call.contains("-p yes") { "allow_once" } else { "reject_once" })
        });
        assert_eq!(
            table(
                &scratch,
                "SELECT command, decision, approver FROM tool_calls WHERE tool = 'bash'"
            ),
            [
                "rm NOTES.md refused rule",
                "touch sub.txt allowed automatic",
                "mkdir -p yes allowed user",
                "mkdir -p no refused user",
            ]
        );
        assert_eq!(written(&scratch, "id"), ["sub.txt call_sub0 id"]);
        assert_eq!(table(&scratch, "SELECT text FROM prompts"), [PROMPT]);
    });
}
