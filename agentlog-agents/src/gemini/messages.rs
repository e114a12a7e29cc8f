//! Reads Gemini CLI's hooks and telemetry, neither of which gives a call an id.

use agentlog_ledger::event::authority::{Rule, Subject};
use agentlog_ledger::event::claim::{Approver, Basis, Call, Decision, Verdict};
use serde_json::{Value, json};

use crate::report::{Reader, Said, embedded};
use crate::{hooks, otlp};

pub fn hook(event: &str, payload: &Value, reader: Reader) -> Vec<Said> {
    if payload["notification_type"] != "ToolPermission" {
        return Vec::from_iter(hooks::common(event, payload, reader));
    }
    let details = &payload["details"];
    let input = json!({
        "command": details["command"], "file_path": details["filePath"], "url": details["urls"][0],
    });
    let call = reader.call(&Value::Null, &Value::Null, &input);
    let call = Call { server: reader.name(&details["serverName"]), ..call };
    vec![Said::Ask { call, reason: reader.name(&payload["message"]) }]
}

pub fn telemetry(event: &str, fields: &Value, reader: Reader) -> Vec<Said> {
    let mode = |field: &str| {
        reader.name(&fields[field]).map(|mode| Said::Mode(Rule::setting(Subject::Mode, &mode)))
    };
    let said = match event {
        "config" => {
            let start = reader.notice("start", &Value::Null, &fields["model"]);
            return mode("approval_mode").into_iter().chain([start]).collect();
        }
        "plan.approval_mode_switch" | "approval_mode_switch" => mode("to_mode"),
        "user_prompt" => reader.prompt(&fields["prompt"]),
        "tool_call" => {
            let input = embedded(&fields["function_args"]);
            let call = reader.call(&Value::Null, &fields["function_name"], &input);
            let call = Call { server: reader.name(&fields["mcp_server_name"]), ..call };
            let failed = otlp::is_false(&fields["success"]);
            let end = reader.end(&call, &fields["error"], failed, &fields["duration_ms"]);
            Some(Said::Outcome { call, decision: Some(decision(fields, reader)), end: Some(end) })
        }
        _ => None,
    };
    Vec::from_iter(said)
}

/// `accept` is both a person's yes and a rule's, and `auto_accept` is a person's "always".
fn decision(fields: &Value, reader: Reader) -> Decision {
    let raw = reader.name(&fields["decision"]).or(reader.name(&fields["error_type"]));
    let raw = raw.unwrap_or_default();
    let (decision, approver, basis) = match raw.as_str() {
        "accept" => (Verdict::Allowed, Approver::Unknown, Basis::Unknown),
        "auto_accept" | "modify" => (Verdict::Allowed, Approver::User, Basis::Inferred),
        "reject" => (Verdict::Refused, Approver::User, Basis::Inferred),
        "policy_violation" => (Verdict::Refused, Approver::Rule, Basis::Reported),
        _ => (Verdict::Unknown, Approver::Unknown, Basis::Unknown),
    };
    Decision {
        decision,
        approver,
        basis,
        lasting: raw == "auto_accept",
        raw,
        ..Decision::default()
    }
}
