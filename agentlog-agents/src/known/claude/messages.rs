//! Reads Claude Code's hooks and telemetry.

use agentlog_ledger::event::claim::{Approver, Basis, Decision, Verdict};
use serde_json::Value;

use super::rules::mode_name;
use crate::hook_format;
use crate::reader::{Batch, Reader, Said, embedded, is_false};

pub fn hook(payload: &Value, reader: Reader) -> Option<Batch> {
    let prompt = payload["prompt"].as_str().unwrap_or_default();
    match payload["hook_event_name"].as_str()? {
        "PostToolBatch" => {
            let calls = payload["tool_calls"].as_array()?.iter();
            Some(calls.map(|entry| answered(entry, payload, reader)).collect())
        }
        // It tells its model of a background task's end as if the user had.
        "UserPromptSubmit" if prompt.starts_with("<task-notification>") => {
            let call = prompt.split(['<', '>']).skip_while(|it| *it != "tool-use-id").nth(1);
            Some(Batch::from_iter([reader.notice("task_end", &call.into(), &Value::Null)]))
        }
        _ => hook_format::read(payload, reader),
    }
}

/// What the model was told of one call. For a call that never ran, no other hook says anything.
fn answered(entry: &Value, batch: &Value, reader: Reader) -> Said {
    let call = hook_format::by_subagent(hook_format::call(entry, reader), batch, reader);
    let text = entry["tool_response"].as_str().unwrap_or_default();
    let refusal = match text.lines().next().unwrap_or_default() {
        line if line.contains("denied by your permission settings") => Some(Approver::Rule),
        line if line.starts_with("WebFetch denied access") => Some(Approver::Rule),
        line if line.starts_with("Permission to use ") => Some(Approver::Automatic),
        line if line.starts_with("PreToolUse:") => Some(Approver::Hook),
        _ => None,
    };
    let decision = refusal.map(|approver| Decision {
        decision: Verdict::Refused,
        approver,
        basis: Basis::Inferred,
        raw: "PostToolBatch".to_owned(),
        reason: reader.name(&entry["tool_response"]),
        ..Decision::default()
    });
    let end = reader.end(&call, &entry["tool_response"], true, &Value::Null);
    Said::Unrun { call, decision, end }
}

pub fn telemetry(name: &str, fields: &Value, reader: Reader) -> Option<Batch> {
    let call = || {
        let input = embedded(fields.get("tool_input").unwrap_or(&fields["tool_parameters"]));
        let call = reader.call(&fields["tool_use_id"], &fields["tool_name"], &input);
        hook_format::by_subagent(call, fields, reader)
    };
    let said = match name.trim_start_matches("claude_code.") {
        "permission_mode_changed" => reader.mode(&fields["to_mode"].as_str().map(mode_name).into()),
        "tool_decision" => Some(Said::Outcome {
            call: call(),
            decision: Some(decision(fields, reader)),
            end: None,
        }),
        "tool_result" if fields["tool_use_id"].is_string() => {
            let (call, failed) = (call(), is_false(&fields["success"]));
            let end = reader.end(&call, &fields["error"], failed, &fields["duration_ms"]);
            Some(Said::Outcome { call, decision: None, end: Some(end) })
        }
        _ => None,
    };
    said.map(|said| Batch::from_iter([said]))
}

fn decision(fields: &Value, reader: Reader) -> Decision {
    let [word, source] =
        ["decision", "source"].map(|name| reader.name(&fields[name]).unwrap_or_default());
    let (approver, basis) = match source.as_str() {
        "config" => (Approver::Automatic, Basis::Reported),
        "hook" => (Approver::Hook, Basis::Reported),
        user if user.starts_with("user_") => (Approver::User, Basis::Reported),
        _ => (Approver::Unknown, Basis::Unknown),
    };
    let decision = match word.as_str() {
        "accept" => Verdict::Allowed,
        "reject" => Verdict::Refused,
        _ => Verdict::Unknown,
    };
    let (lasting, raw) = (source == "user_permanent", format!("{word} {source}"));
    Decision { decision, approver, basis, raw, lasting, ..Decision::default() }
}
