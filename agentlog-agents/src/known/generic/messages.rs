//! The messages of `hook generic` and `grant`, for any harness. `docs/agents.md` lists them.

use agentlog_ledger::event::authority::{Effect, Rule, Subject};
use agentlog_ledger::event::claim::{Approver, Basis, Call, Decision, Grant, Verdict};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::reader::{Batch, Reader, Said};
use crate::{hook_format, rule};

/// `None` means malformed: a harness's author should find a mistake counted, not ignored.
pub fn hook(payload: &Value, reader: Reader) -> Option<Batch> {
    if payload["hook_event_name"].is_string() {
        return hook_format::read(payload, reader);
    }
    let notice = |event| reader.notice(event, &payload["source"], &payload["model"]);
    let setting = |subject, field: &str| {
        Some(Said::Mode(Rule::setting(subject, &reader.name(&payload[field])?)))
    };
    let said = match payload["event"].as_str()? {
        "start" => notice("start"),
        "end" => notice("end"),
        "turn_end" => notice("turn_end"),
        "prompt" => reader.prompt(&payload["text"])?,
        "mode" => setting(Subject::Mode, "mode")?,
        "sandbox" => setting(Subject::Sandbox, "sandbox")?,
        "grant" => Said::Grant(grant(payload, reader)?),
        "tool_call" => Said::Call(call(payload, reader)?),
        "ask" => {
            Said::Ask { call: call(payload, reader)?, reason: reader.name(&payload["reason"]) }
        }
        "decision" => {
            let decision = Some(decision(payload, reader)?);
            Said::Outcome { call: call(payload, reader)?, decision, end: None }
        }
        "tool_result" => {
            let call = call(payload, reader)?;
            let end =
                reader.end(&call, &payload["output"], payload["failed"] == true, &Value::Null);
            Said::Outcome { call, decision: None, end: Some(end) }
        }
        _ => return None,
    };
    Some(Batch::from_iter([said]))
}

fn call(payload: &Value, reader: Reader) -> Option<Call> {
    let call = reader.call(&payload["id"], &payload["tool"], &payload["input"]);
    let server = reader.name(&payload["server"]).or(call.server);
    (!call.call.is_empty()).then_some(Call { server, ..call })
}

fn decision(payload: &Value, reader: Reader) -> Option<Decision> {
    let word = payload["decision"].as_str()?;
    let decision = match word {
        "allowed" => Verdict::Allowed,
        "refused" => Verdict::Refused,
        _ => return None,
    };
    let approver = parse(&payload["approver"]).unwrap_or_default();
    let source = reader.name(&payload["approver"]).unwrap_or_default();
    Some(Decision {
        decision,
        approver,
        basis: if approver == Approver::Unknown { Basis::Unknown } else { Basis::Reported },
        raw: reader
            .name(&payload["raw"])
            .unwrap_or_else(|| format!("{word} {source}").trim().into()),
        lasting: payload["lasting"] == true,
        reason: reader.name(&payload["reason"]),
        ..Decision::default()
    })
}

fn grant(payload: &Value, reader: Reader) -> Option<Grant> {
    let subject = parse(&payload["kind"])?;
    let effect = parse::<Option<_>>(&payload["effect"])?.unwrap_or(Effect::Allow);
    let scope = reader.name(&payload["scope"])?;
    let rule =
        Rule::new(effect, subject, &scope, rule::matcher(subject, &scope, reader.roots).ok()?);
    let mut grant = Grant {
        approver: parse(&payload["approver"]).unwrap_or_default(),
        seconds: parse(&payload["seconds"])?,
        reason: reader.name(&payload["reason"]),
        ..Grant::default()
    };
    if payload["revoke"] == true { &mut grant.revoked } else { &mut grant.rules }.push(rule);
    Some(grant)
}

fn parse<T: DeserializeOwned>(value: &Value) -> Option<T> {
    T::deserialize(value).ok()
}
