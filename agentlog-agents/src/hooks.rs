//! Reads hook payloads. Claude Code and Codex share one format, and Gemini's is close to it.

use std::path::Path;

use agentlog_ledger::event::claim::{Agent, Call};
use serde_json::Value;

use crate::report::{Reader, Report, Said};
use crate::rule::Roots;
use crate::{claude, codex, gemini, generic};

/// `None` means malformed. An event that is merely unknown gives no reports.
pub fn read(agent: Agent, payload: &Value, reader: Reader) -> Option<Vec<Report>> {
    let workspace = payload["cwd"].as_str().map_or(reader.roots.workspace, Path::new);
    let reader = Reader { roots: Roots { workspace, ..reader.roots }, ..reader };
    let event = payload["hook_event_name"].as_str();
    let said = match agent {
        Agent::Claude => claude::messages::hook(event?, payload, reader),
        Agent::Codex => codex::messages::hook(event?, payload, reader),
        Agent::Gemini => gemini::messages::hook(event?, payload, reader),
        Agent::Generic => generic::hook(payload, reader)?,
    };
    let conversation =
        reader.name(&payload["session_id"]).or(reader.name(&payload["conversation"]));
    let headless = payload["headless"] == true;
    let report =
        |said| Report { agent, conversation: conversation.clone(), at: None, headless, said };
    Some(said.into_iter().map(report).collect())
}

/// The events that mean the same from every agent that has them.
pub fn common(event: &str, payload: &Value, reader: Reader) -> Option<Said> {
    let notice = |event, field: &str| reader.notice(event, &payload[field], &payload["model"]);
    Some(match event {
        "SessionStart" => notice("start", "source"),
        "SessionEnd" => notice("end", "reason"),
        "Stop" | "AfterAgent" => notice("turn_end", "reason"),
        "SubagentStart" => notice("subagent_start", "agent_id"),
        "SubagentStop" => notice("subagent_end", "agent_id"),
        "ConfigChange" => notice("settings", "file_path"),
        "InstructionsLoaded" => notice("instructions", "file_path"),
        "UserPromptSubmit" | "BeforeAgent" => reader.prompt(&payload["prompt"])?,
        "PreToolUse" | "BeforeTool" => Said::Call(call(payload, reader)),
        "PermissionRequest" => Said::Ask {
            call: call(payload, reader),
            reason: reader.name(&payload["tool_input"]["description"]),
        },
        "PostToolUse" | "PostToolUseFailure" | "AfterTool" => {
            let call = call(payload, reader);
            let output = payload.get("error").unwrap_or(&payload["tool_response"]);
            let failed = event == "PostToolUseFailure" || output["error"].is_object();
            let output = output.get("llmContent").unwrap_or(output);
            let end = reader.end(&call, output, failed, &payload["duration_ms"]);
            Said::Outcome { call, decision: None, end: Some(end) }
        }
        _ => return None,
    })
}

pub fn call(payload: &Value, reader: Reader) -> Call {
    // Codex reports a patch inside a command as a second call, though it is one act.
    let id = payload
        .get("parent_tool_use_id")
        .filter(|id| id.is_string() && payload["tool_name"] == "apply_patch");
    let id = id.unwrap_or(&payload["tool_use_id"]);
    let call = reader.call(id, &payload["tool_name"], &payload["tool_input"]);
    Call {
        server: reader.name(&payload["mcp_context"]["server_name"]).or(call.server),
        subagent: reader.name(&payload["agent_id"]),
        ..call
    }
}
