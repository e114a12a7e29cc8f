//! Reads Copilot CLI's hook messages, which name neither their event nor their call.

use std::time::Duration;

use agentlog_ledger::event::claim::{Approver, Basis, Call, Decision, Verdict};
use jiff::Timestamp;
use serde_json::Value;

use super::rules::ALL_TOOLS;
use crate::answer;
use crate::reader::{Batch, Reader, Said, embedded};

pub fn hook(payload: &Value, reader: Reader) -> Option<Batch> {
    let session = reader.name(&payload["sessionId"])?;
    let subagent = &payload["agentId"];
    let has = |field| payload.get(field).is_some();
    let notice = |event, detail| Some(reader.notice(event, detail, &Value::Null));
    let said = if has("toolName") {
        Some(about_call(payload, reader))
    } else if has("stopReason") && has("agentId") {
        notice("subagent_end", subagent)
    } else if has("stopReason") {
        notice("turn_end", &payload["stopReason"])
    } else if has("prompt") && has("agentId") {
        // A subagent's prompt is the model's words, and is in the input of its call.
        notice("subagent_start", subagent)
    } else if has("prompt") {
        reader.prompt(&payload["prompt"])
    } else if has("source") {
        notice("start", &payload["source"])
    } else {
        notice("end", &payload["reason"]).filter(|_| has("reason"))
    };
    let mode = reader.mode(&ALL_TOOLS.into()).filter(|_| payload["allow_all"] == true);
    let journal = payload["journal"].as_array().into_iter().flatten();
    Some(Batch {
        earlier: journal.filter_map(|entry| from_journal(entry, reader)).flatten().collect(),
        conversation: reader.name(&payload["parentAgentId"]).or(Some(session)),
        ..said.into_iter().chain(mode).collect()
    })
}

fn about_call(payload: &Value, reader: Reader) -> Said {
    let call = reader.call(&Value::Null, &payload["toolName"], &embedded(&payload["toolArgs"]));
    let call = Call { subagent: reader.name(&payload["agentId"]), ..call };
    let (output, failed) = match (payload.get("toolResult"), payload.get("error")) {
        (Some(result), _) => (&result["textResultForLlm"], result["resultType"] != "success"),
        (None, Some(error)) => (error, true),
        (None, None) => return Said::Call(call),
    };
    let end = reader.end(&call, output, failed, &Value::Null);
    Said::Outcome { call, decision: None, end: Some(end) }
}

/// Every call gets a decision, so that the next like call's cannot be taken for its own.
fn from_journal(entry: &Value, reader: Reader) -> Option<Vec<(Timestamp, Said)>> {
    let time = |value: &Value| value.as_str()?.parse::<Timestamp>().ok();
    let began = time(&entry["time"])?;
    if entry["mode"].is_string() {
        let modes = ["before", "mode"].into_iter().filter_map(|it| reader.mode(&entry[it]));
        return Some(modes.map(|mode| (began, mode)).collect());
    }
    let call = reader.call(&Value::Null, &entry["tool"], &embedded(&entry["input"]));
    let (ended, error) = (time(&entry["ended"])?, &entry["error"]);
    let asked = time(&entry["asked"]);
    let (decided, decision) = match (refuser(error), asked, time(&entry["answer"]["time"])) {
        (_, Some(asked), Some(answered)) if answered >= asked => {
            let waited = answered.duration_since(asked).unsigned_abs();
            (answered, answered_with(&entry["answer"], waited, reader))
        }
        (_, Some(_), _) => (ended, answer::never_given()),
        (Some(approver), ..) => (ended, answer::unasked(Verdict::Refused, approver, "denied")),
        (None, ..) => (began, answer::unasked(Verdict::Allowed, Approver::Automatic, "")),
    };
    // No hook follows a refusal.
    let end = (decision.decision == Verdict::Refused)
        .then(|| reader.end(&call, &error["message"], true, &Value::Null));
    let ask = asked.map(|asked| (asked, Said::Ask { call: call.clone(), reason: None }));
    let outcome = (decided, Said::Outcome { call, decision: Some(decision), end });
    Some(ask.into_iter().chain([outcome]).collect())
}

/// What refused a call without asking, going by the call's error.
pub fn refuser(error: &Value) -> Option<Approver> {
    let message = error["message"].as_str().filter(|_| error["code"] == "denied")?;
    Some(if message.contains("the following rules") {
        Approver::Rule
    } else if message.contains(" hook") {
        Approver::Hook
    } else {
        Approver::Automatic
    })
}

fn answered_with(answer: &Value, waited: Duration, reader: Reader) -> Decision {
    let [kind, source] = ["kind", "source"].map(|it| reader.name(&answer[it]).unwrap_or_default());
    let verdict = if kind.starts_with("approved") { Verdict::Allowed } else { Verdict::Refused };
    let given = answer::given(verdict, format!("{kind} {source}").trim().to_owned(), waited);
    let (approver, basis) = match (&*source, &*kind) {
        // It also says so of whatever a program that drives it answers.
        ("human_response", _) if given.approver == Approver::User => {
            (Approver::User, Basis::Reported)
        }
        ("human_response", _) => (given.approver, given.basis),
        (_, "denied-by-rules") => (Approver::Rule, Basis::Reported),
        (_, "denied-by-permission-request-hook") => (Approver::Hook, Basis::Reported),
        (_, "cancelled") => (Approver::Unknown, Basis::Unknown),
        _ => (Approver::Automatic, Basis::Reported),
    };
    Decision { approver, basis, lasting: kind.contains("-for-"), ..given }
}
