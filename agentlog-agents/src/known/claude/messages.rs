//! Reads Claude Code's telemetry.

use agentlog_ledger::event::claim::{Approver, Basis, Decision, Verdict};
use serde_json::Value;

use crate::reader::{Batch, Reader, Said, embedded, is_false};

pub fn telemetry(name: &str, fields: &Value, reader: Reader) -> Option<Batch> {
    let call = || {
        let input = embedded(fields.get("tool_input").unwrap_or(&fields["tool_parameters"]));
        reader.call(&fields["tool_use_id"], &fields["tool_name"], &input)
    };
    let said = match name.trim_start_matches("claude_code.") {
        "permission_mode_changed" => reader.mode(&fields["to_mode"]),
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
