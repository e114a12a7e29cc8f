//! Reads Claude Code's hooks and telemetry.

use agentlog_ledger::event::authority::{Effect, Rule, Subject};
use agentlog_ledger::event::claim::{Approver, Basis, Decision, Grant, Verdict};
use serde_json::Value;

use crate::report::{Reader, Said, embedded};
use crate::{hooks, otlp, rule};

pub fn hook(event: &str, payload: &Value, reader: Reader) -> Vec<Said> {
    // A subagent can have a mode of its own, which is no change to the session's.
    let mode = mode(&payload["permission_mode"], reader).filter(|_| payload["agent_id"].is_null());
    let said = match event {
        "PermissionDenied" => {
            let decision = Decision {
                decision: Verdict::Refused,
                approver: Approver::Automatic,
                basis: Basis::Reported,
                raw: event.to_owned(),
                reason: reader.name(&payload["reason"]),
                ..Decision::default()
            };
            let call = hooks::call(payload, reader);
            Some(Said::Outcome { call, decision: Some(decision), end: None })
        }
        "DirectoryAdded" => reader.name(&payload["directory"]).map(|directory| {
            let matcher = rule::path(&reader.roots.absolute(&directory));
            Said::Grant(Grant {
                rules: vec![Rule::new(Effect::Allow, Subject::Write, &directory, matcher)],
                reason: reader.name(&payload["source"]),
                ..Grant::default()
            })
        }),
        _ => hooks::common(event, payload, reader),
    };
    mode.into_iter().chain(said).collect()
}

pub fn telemetry(event: &str, fields: &Value, reader: Reader) -> Vec<Said> {
    let call = || {
        let input = embedded(fields.get("tool_input").unwrap_or(&fields["tool_parameters"]));
        reader.call(&fields["tool_use_id"], &fields["tool_name"], &input)
    };
    let said = match event {
        "permission_mode_changed" => mode(&fields["to_mode"], reader),
        "tool_decision" => Some(Said::Outcome {
            call: call(),
            decision: Some(decision(fields, reader)),
            end: None,
        }),
        "tool_result" if fields["tool_use_id"].is_string() => {
            let (call, failed) = (call(), otlp::is_false(&fields["success"]));
            let end = reader.end(&call, &fields["error"], failed, &fields["duration_ms"]);
            Some(Said::Outcome { call, decision: None, end: Some(end) })
        }
        _ => None,
    };
    Vec::from_iter(said)
}

fn mode(value: &Value, reader: Reader) -> Option<Said> {
    Some(Said::Mode(Rule::setting(Subject::Mode, &reader.name(value)?)))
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
