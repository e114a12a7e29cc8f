//! Reads Codex's hooks and telemetry. Telemetry alone is enough, as hooks need the user's trust.

use agentlog_ledger::event::authority::{Rule, Subject};
use agentlog_ledger::event::claim::{Approver, Basis, Call, Decision, Verdict};
use serde_json::Value;

use crate::hook_format;
use crate::reader::{Batch, Reader, Said, embedded, is_false};

pub fn hook(payload: &Value, reader: Reader) -> Option<Batch> {
    // Any other `permission_mode` hides both the approval policy and the sandbox.
    let never = payload["permission_mode"] == "bypassPermissions";
    let mode = never.then(|| Said::Mode(Rule::setting(Subject::Mode, "never")));
    let mut payload = payload.clone();
    // A patch inside a command is reported as a second call, though it is one act.
    if payload["tool_name"] == "apply_patch" && payload["parent_tool_use_id"].is_string() {
        payload["tool_use_id"] = payload["parent_tool_use_id"].take();
    }
    let said = hook_format::event(payload["hook_event_name"].as_str()?, &payload, reader);
    Some(mode.into_iter().chain(said).collect())
}

pub fn telemetry(name: &str, fields: &Value, reader: Reader) -> Option<Batch> {
    let said = record(name.strip_prefix("codex.")?, fields, reader);
    Some(Batch { said, headless: fields["originator"] == "codex_exec", ..Batch::default() })
}

fn record(event: &str, fields: &Value, reader: Reader) -> Vec<Said> {
    let call = || {
        let input = embedded(&fields["arguments"]);
        let call = reader.call(&fields["call_id"], &fields["tool_name"], &input);
        Call { server: reader.name(&fields["mcp_server"]).or(call.server), ..call }
    };
    match event {
        "conversation_starts" => {
            let settings =
                [(Subject::Mode, "approval_policy"), (Subject::Sandbox, "sandbox_policy")];
            let modes = settings.into_iter().filter_map(|(subject, field)| {
                Some(Said::Mode(Rule::setting(subject, &reader.name(&fields[field])?)))
            });
            modes.chain([reader.notice("start", &Value::Null, &fields["model"])]).collect()
        }
        "user_prompt" if fields["prompt"] != "[REDACTED]" => {
            Vec::from_iter(reader.prompt(&fields["prompt"]))
        }
        "tool_decision" => {
            vec![Said::Outcome {
                call: call(),
                decision: Some(decision(fields, reader)),
                end: None,
            }]
        }
        "tool_result" => {
            let (call, failed) = (call(), is_false(&fields["success"]));
            let end = reader.end(&call, &fields["output"], failed, &fields["duration_ms"]);
            vec![Said::Outcome { call, decision: None, end: Some(end) }]
        }
        _ => Vec::new(),
    }
}

fn decision(fields: &Value, reader: Reader) -> Decision {
    let [word, source] =
        ["decision", "source"].map(|name| reader.name(&fields[name]).unwrap_or_default());
    let (approver, basis) = match source.to_lowercase().replace('_', "").as_str() {
        _ if word == "timed_out" => (Approver::Automatic, Basis::Inferred),
        "user" => (Approver::User, Basis::Reported),
        "config" | "automatedreviewer" => (Approver::Automatic, Basis::Reported),
        _ => (Approver::Unknown, Basis::Unknown),
    };
    let decision = match word.split('_').next() {
        Some("approved") => Verdict::Allowed,
        Some("denied" | "abort" | "timed") => Verdict::Refused,
        _ => Verdict::Unknown,
    };
    let (lasting, raw) = (word.starts_with("approved_"), format!("{word} {source}"));
    Decision { decision, approver, basis, raw, lasting, ..Decision::default() }
}
