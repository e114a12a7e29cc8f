//! A scripted model that speaks Chat Completions.

use serde_json::{Value, json};

use crate::support::Server;

/// A tool's name and its input.
pub type Step = (&'static str, Value);

/// The prompt for which the model, as a subagent, runs one command.
pub const SUBTASK: &str = "the subtask";

pub fn bash(command: &str) -> Step {
    ("bash", json!({"command": command, "description": "a step"}))
}

/// Makes one call in each answer.
pub fn start(steps: Vec<Step>) -> Server {
    Server::start(move |request| {
        let body: Value = serde_json::from_str(request.split_once("\r\n\r\n")?.1).ok()?;
        let messages = body["messages"].as_array()?;
        let from = |role: &'static str| messages.iter().filter(move |it| it["role"] == role);
        let (at, is_subagent) =
            (from("assistant").count(), from("user").any(|it| it.to_string().contains(SUBTASK)));
        let steps = if is_subagent { &vec![bash("touch sub.txt")] } else { &steps };
        let (delta, reason) = match steps.get(at).filter(|_| body["tools"].is_array()) {
            Some((name, input)) => {
                let id = format!("call_{}{at}", if is_subagent { "sub" } else { "" });
                let function = json!({"name": name, "arguments": input.to_string()});
                let call = json!({"index": 0, "id": id, "type": "function", "function": function});
                (json!({"role": "assistant", "tool_calls": [call]}), "tool_calls")
            }
            None => (json!({"role": "assistant", "content": "all done"}), "stop"),
        };
        let event = |choice: Value| {
            let chunk = json!({"id": "r", "object": "chat.completion.chunk", "model": "mock", "choices": [choice]});
            format!("data: {chunk}\n\n")
        };
        let last = json!({"index": 0, "delta": {}, "finish_reason": reason});
        Some(event(json!({"index": 0, "delta": delta})) + &event(last) + "data: [DONE]\n\n")
    })
}
