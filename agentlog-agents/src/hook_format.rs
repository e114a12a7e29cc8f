//! Reads the format of hook messages that several agents share.

use agentlog_ledger::event::authority::{Effect, Rule, Subject};
use agentlog_ledger::event::claim::{Approver, Basis, Call, Decision, Grant, Verdict};
use serde_json::Value;

use crate::reader::{Batch, Reader, Said};
use crate::rule;

/// A whole message, with the mode that it gives.
pub fn read(payload: &Value, reader: Reader) -> Option<Batch> {
    let said = event(payload["hook_event_name"].as_str()?, payload, reader);
    // A subagent can have a mode of its own, which is no change to the session's.
    let mode = reader.mode(&payload["permission_mode"]).filter(|_| payload["agent_id"].is_null());
    Some(mode.into_iter().chain(said).collect())
}

pub fn event(event: &str, payload: &Value, reader: Reader) -> Option<Said> {
    let notice = |event, field: &str| reader.notice(event, &payload[field], &payload["model"]);
    Some(match event {
        "SessionStart" => notice("start", "source"),
        "SessionEnd" => notice("end", "reason"),
        "Stop" => notice("turn_end", "reason"),
        "SubagentStart" => notice("subagent_start", "agent_id"),
        "SubagentStop" => notice("subagent_end", "agent_id"),
        "ConfigChange" => notice("settings", "file_path"),
        "InstructionsLoaded" => notice("instructions", "file_path"),
        "UserPromptSubmit" => reader.prompt(&payload["prompt"])?,
        "PreToolUse" => Said::Call(call(payload, reader)),
        "PermissionRequest" => Said::Ask {
            call: call(payload, reader),
            reason: reader.name(&payload["tool_input"]["description"]),
        },
        "PostToolUse" | "PostToolUseFailure" => {
            let call = call(payload, reader);
            let output = payload.get("error").unwrap_or(&payload["tool_response"]);
            let failed = event == "PostToolUseFailure" || output["error"].is_object();
            let end = reader.end(&call, output, failed, &payload["duration_ms"]);
            Said::Outcome { call, decision: None, end: Some(end) }
        }
        "PermissionDenied" => {
            let decision = Decision {
                decision: Verdict::Refused,
                approver: Approver::Automatic,
                basis: Basis::Reported,
                raw: event.to_owned(),
                reason: reader.name(&payload["reason"]),
                ..Decision::default()
            };
            let call = call(payload, reader);
            Said::Outcome { call, decision: Some(decision), end: None }
        }
        "DirectoryAdded" => reader.name(&payload["directory"]).map(|directory| {
            let matcher = rule::path(&reader.roots.absolute(&directory));
            Said::Grant(Grant {
                rules: vec![Rule::new(Effect::Allow, Subject::Write, &directory, matcher)],
                reason: reader.name(&payload["source"]),
                ..Grant::default()
            })
        })?,
        _ => return None,
    })
}

pub fn call(payload: &Value, reader: Reader) -> Call {
    let call = reader.call(&payload["tool_use_id"], &payload["tool_name"], &payload["tool_input"]);
    by_subagent(call, payload, reader)
}

/// Adds the subagent that made a call, if a message names one.
pub fn by_subagent(call: Call, payload: &Value, reader: Reader) -> Call {
    let subagent = reader.name(&payload["agent_id"]);
    let subagent_type = subagent.as_ref().and(reader.name(&payload["agent_type"]));
    Call { subagent, subagent_type, ..call }
}
