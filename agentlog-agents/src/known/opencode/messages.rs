//! Reads the messages of `plugin.js`.

use std::time::Duration;

use agentlog_ledger::event::claim::{Approver, Call, Decision, Grant, Verdict};
use serde_json::Value;

use super::rules;
use crate::answer;
use crate::reader::{Batch, Reader, Said};

/// How the error of a call that a rule denies begins.
const DENIED_BY_RULE: &str = "The user has specified a rule which prevents you";

pub fn hook(payload: &Value, reader: Reader) -> Option<Batch> {
    let subagent = &payload["subagent"];
    let notice = |event| Some(reader.notice(event, subagent, &Value::Null));
    let call = || Call {
        subagent: reader.name(subagent),
        ..reader.call(&payload["id"], &payload["tool"], &payload["input"])
    };
    let said = match (payload["event"].as_str()?, subagent.is_null()) {
        ("settings", _) => inline_settings(payload, reader),
        ("start", true) => notice("start"),
        ("start", false) => notice("subagent_start"),
        ("stop", true) => notice("turn_end"),
        ("stop", false) => notice("subagent_end"),
        // A subagent's prompt is the model's words, and is in the input of its call.
        ("prompt", true) => reader.prompt(&payload["text"]),
        ("call", _) => Some(Said::Call(call())),
        ("ask", _) => Some(Said::Ask { call: call(), reason: reader.name(&payload["reason"]) }),
        ("answer", _) => {
            Some(Said::Outcome { call: call(), decision: Some(answered(payload)?), end: None })
        }
        ("result", _) => Some(result(call(), payload, reader)),
        _ => None,
    };
    Some(said.into_iter().collect())
}

/// The permissions that come from variables, and so are in no file.
fn inline_settings(payload: &Value, reader: Reader) -> Option<Said> {
    let layers = payload["layers"].as_array()?.iter();
    let mut rules: Vec<_> = layers.flat_map(|it| rules::permissions(it, reader.roots)).collect();
    // A rule is matched by its own text, so one that holds a secret cannot be kept.
    rules.retain(|rule| reader.name(&rule.scope.as_str().into()).as_ref() == Some(&rule.scope));
    let reason = Some("set in the environment".to_owned());
    (!rules.is_empty()).then(|| Said::Grant(Grant { rules, reason, ..Grant::default() }))
}

/// opencode says "the user" of its own refusals and approvals too.
fn answered(payload: &Value) -> Option<Decision> {
    let (verdict, reply) = match payload["reply"].as_str()? {
        reply @ ("once" | "always") => (Verdict::Allowed, reply),
        reply @ "reject" => (Verdict::Refused, reply),
        _ => return None,
    };
    let waited = Duration::from_millis(payload["waited"].as_u64()?);
    let decision = answer::given(verdict, reply.to_owned(), waited);
    let approver = match reply {
        "once" if payload["approves_all"] == true => Approver::Mode,
        _ if payload["unattended"] == true => Approver::Automatic,
        _ => decision.approver,
    };
    Some(Decision { approver, lasting: reply == "always", ..decision })
}

fn result(call: Call, payload: &Value, reader: Reader) -> Said {
    let error = payload.get("error");
    let decision = if payload["unanswered"] == true {
        Some(answer::never_given())
    } else {
        let is_denied = payload["error"].as_str().is_some_and(|it| it.starts_with(DENIED_BY_RULE));
        is_denied.then(|| answer::unasked(Verdict::Refused, Approver::Rule, "deny"))
    };
    let end = reader.end(&call, error.unwrap_or(&payload["output"]), error.is_some(), &Value::Null);
    Said::Outcome { call, decision, end: Some(end) }
}
