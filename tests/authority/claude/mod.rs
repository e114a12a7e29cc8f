//! The real Claude Code, against a scripted model.

mod headless;
mod interactive;
mod walkthrough;

use std::process::Command;

use serde_json::{Value, json};

use super::scenario::{self, PROMPT, Step};
use super::{run, write_in_home};
use crate::support::Server;
use crate::support::{PATH, Scratch, succeed};

pub const PACKAGE: &str = concat!(env!("AGENTLOG_TOOLS"), "/claude-code-2.1.358");
pub const CLAUDE: &str =
    concat!(env!("AGENTLOG_TOOLS"), "/claude-code-2.1.358/node_modules/.bin/claude");
const KEY: &str = "a-key-for-a-scripted-model";

pub fn tool(name: &str, input: Value) -> Value {
    json!({"type": "tool_use", "name": name, "input": input})
}

pub fn bash(command: &str) -> Value {
    tool("Bash", json!({"command": command}))
}

/// For each prompt, the calls to make, one a turn. The second has the id `call_1` in every script.
pub fn model(scripts: Vec<(&'static str, Vec<Value>)>) -> Server {
    Server::start(move |request| {
        let body = Server::body(request).filter(|_| request.starts_with("POST /v1/messages"))?;
        let messages = body["messages"].as_array()?;
        let turn = messages.iter().filter(|message| message["role"] == "assistant").count();
        let first = messages.first()?.to_string();
        // A subagent's conversation can quote the prompt of the one that started it.
        let script = scripts.iter().rfind(|(prompt, _)| first.contains(prompt));
        let has_tools = body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        let call = script.filter(|_| has_tools).and_then(|(_, calls)| calls.get(turn));
        Some(reply(call, turn))
    })
}

fn reply(call: Option<&Value>, turn: usize) -> String {
    let (block, delta, reason) = match call {
        Some(call) => (
            json!({"type": "tool_use", "id": format!("call_{turn}"), "name": call["name"], "input": {}}),
            json!({"type": "input_json_delta", "partial_json": call["input"].to_string()}),
            "tool_use",
        ),
        None => (
            json!({"type": "text", "text": ""}),
            json!({"type": "text_delta", "text": "FINISHED"}),
            "end_turn",
        ),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = json!({"id": format!("m{turn}"), "type": "message", "role": "assistant",
        "model": "scripted", "content": [], "usage": usage});
    [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
        json!({"type": "message_stop"}),
    ]
    .map(|data| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap()))
    .concat()
}

/// Sets the scratch user up as one who has used it before, and points `command` at the model.
pub fn prepare<'a>(command: &'a mut Command, scratch: &Scratch, model: &Server) -> &'a mut Command {
    let state = json!({
        "hasCompletedOnboarding": true,
        "customApiKeyResponses": {"approved": [KEY[KEY.len() - 20..]]},
        "projects": {scratch.work.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
    });
    write_in_home(scratch, ".claude.json", state);
    command.env("PATH", format!("{PACKAGE}/node_modules/.bin:{PATH}"));
    command.env("ANTHROPIC_BASE_URL", &model.url).env("ANTHROPIC_API_KEY", KEY);
    command.env("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1");
    command.env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
}

/// Records `claude -p`, which may use the usual tools and nothing else.
#[track_caller]
fn record(scratch: &Scratch, model: &Server, arguments: &[&str]) {
    let mut command = run(scratch, &[]);
    prepare(&mut command, scratch, model).args([CLAUDE, "-p", PROMPT, "--permission-mode=manual"]);
    succeed(command.args(["--allowedTools=Bash,Edit,Write,Grep,Glob"]).args(arguments));
}

fn drive(scratch: &Scratch, steps: &[Step]) {
    let call = |step: &Step| match step {
        Step::Read(path) => tool("Read", json!({"file_path": path})),
        Step::Search(text) => tool("Grep", json!({"pattern": text})),
        Step::Edit { path, old, new } => {
            tool("Edit", json!({"file_path": path, "old_string": old, "new_string": new}))
        }
        Step::Shell(command) => bash(command),
    };
    record(scratch, &model(vec![(PROMPT, steps.iter().map(call).collect())]), &[]);
}

#[test]
fn ordinary_work_is_whole_and_quiet() {
    scenario::ordinary_work(drive);
}

#[test]
fn a_planted_instruction_is_traced_back() {
    scenario::planted_instruction(drive);
}
