//! Reads Gemini CLI's hooks and telemetry, neither of which gives a call an id.

use agentlog_ledger::event::claim::{Approver, Basis, Call, Decision, Verdict};
use serde_json::{Value, json};

use crate::hook_format;
use crate::reader::{Batch, Reader, Said, embedded, is_false};

pub fn hook(payload: &Value, reader: Reader) -> Option<Batch> {
    let said = match payload["hook_event_name"].as_str()? {
        _ if payload["notification_type"] == "ToolPermission" => Some(ask(payload, reader)),
        "BeforeAgent" => hook_format::event("UserPromptSubmit", payload, reader),
        "AfterAgent" => hook_format::event("Stop", payload, reader),
        "BeforeTool" => Some(Said::Call(hooked_call(payload, reader))),
        "AfterTool" => {
            let (call, response) = (hooked_call(payload, reader), &payload["tool_response"]);
            let output = response.get("llmContent").unwrap_or(response);
            let end = reader.end(&call, output, response["error"].is_object(), &Value::Null);
            Some(Said::Outcome { call, decision: None, end: Some(end) })
        }
        event => hook_format::event(event, payload, reader),
    };
    Some(said.into_iter().collect())
}

fn hooked_call(payload: &Value, reader: Reader) -> Call {
    let server = &payload["mcp_context"]["server_name"];
    call(&payload["tool_name"], &payload["tool_input"], server, reader)
}

fn call(tool: &Value, input: &Value, server: &Value, reader: Reader) -> Call {
    let call = reader.call(&Value::Null, tool, input);
    // Its fetch tool takes a sentence, with the URL somewhere in it.
    let prompt = input["prompt"].as_str().filter(|_| tool == "web_fetch").unwrap_or_default();
    let fetched = || prompt.split_whitespace().find_map(|word| reader.host(word));
    Call { server: reader.name(server), host: call.host.or_else(fetched), ..call }
}

fn ask(payload: &Value, reader: Reader) -> Said {
    let details = &payload["details"];
    let input = json!({
        "command": details["command"], "file_path": details["filePath"], "url": details["urls"][0],
    });
    let call = call(&Value::Null, &input, &details["serverName"], reader);
    Said::Ask { call, reason: reader.name(&payload["message"]) }
}

pub fn telemetry(name: &str, fields: &Value, reader: Reader) -> Option<Batch> {
    let said = match name.strip_prefix("gemini_cli.")? {
        "config" => {
            let start = reader.notice("start", &Value::Null, &fields["model"]);
            return Some(
                reader.mode(&fields["approval_mode"]).into_iter().chain([start]).collect(),
            );
        }
        "plan.approval_mode_switch" | "approval_mode_switch" => reader.mode(&fields["to_mode"]),
        "user_prompt" => reader.prompt(&fields["prompt"]),
        "tool_call" => {
            let input = embedded(&fields["function_args"]);
            let call = call(&fields["function_name"], &input, &fields["mcp_server_name"], reader);
            let failed = is_false(&fields["success"]);
            let end = reader.end(&call, &fields["error"], failed, &fields["duration_ms"]);
            Some(Said::Outcome { call, decision: Some(decision(fields, reader)), end: Some(end) })
        }
        _ => None,
    };
    Some(said.into_iter().collect())
}

/// `accept` is both a person's yes and a rule's, and `auto_accept` is a person's "always".
/// `reject` is a refusal, and also "always, and save that", which only the call's running shows.
fn decision(fields: &Value, reader: Reader) -> Decision {
    let raw = reader.name(&fields["decision"]).or(reader.name(&fields["error_type"]));
    let raw = raw.unwrap_or_default();
    let ran = !is_false(&fields["success"]) || fields["error_type"].is_string();
    let is_saved = raw == "reject" && ran;
    let (decision, approver, basis) = match raw.as_str() {
        _ if is_saved => (Verdict::Allowed, Approver::User, Basis::Inferred),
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
        lasting: is_saved || raw == "auto_accept",
        raw,
        ..Decision::default()
    }
}

#[cfg(test)]
mod tests {
    use agentlog_patterns::scrub::Scrubber;

    use super::*;

    #[test]
    fn a_rejected_call_that_ran_was_allowed_for_good() {
        let scrubber = Scrubber::new([1; 32]);
        let reader = crate::messages::reader(&scrubber, crate::rule::tests::roots());
        for (success, verdict) in [(true, Verdict::Allowed), (false, Verdict::Refused)] {
            let found = decision(&json!({"decision": "reject", "success": success}), reader);
            assert_eq!((found.decision, found.lasting), (verdict, success));
        }
    }
}
