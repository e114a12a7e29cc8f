//! API Activity for an agent's tool calls, and Detection Finding for what the rules make of a session.

use agentlog_ledger::event::claim::{Claim, Statement};
use serde_json::{Value, json};

use super::{HIGH, LOW, MEDIUM, Mapped, Named, OTHER, merge, severity, uid};
use crate::present::timeline::{Entry, Finding};

const API_ACTIVITY: Named = (6003, "API Activity");
const DETECTION_FINDING: Named = (2004, "Detection Finding");

const RULE_ANALYTIC: u32 = 1;

/// A call, and its request for permission, decision and result, all with the call's id.
pub(super) fn tool_call<'a>(entry: &'a Entry, claim: &Claim, device: &Value) -> Option<Mapped<'a>> {
    let (call, id, input) = match &claim.statement {
        Statement::Call(call) => (Some(call), Some(&call.call), Some(&call.input)),
        Statement::Ask(ask) => (None, ask.about.call.as_ref(), None),
        Statement::Decision(decision) => (None, decision.about.call.as_ref(), None),
        Statement::Result(result) => (None, result.about.call.as_ref(), result.input.as_ref()),
        Statement::Notice(_) | Statement::Prompt(_) | Statement::Grant(_) => return None,
    };
    let activity = match call.filter(|call| !call.paths.is_empty()) {
        Some(call) if call.writes => (3, "Update"),
        Some(_) => (2, "Read"),
        None => (OTHER, entry.kind()),
    };
    let labels = ["claim".into()].into_iter().chain(claim.sender.flag.map(|flag| json!(flag)));
    let fields = json!({
        "metadata": {"labels": labels.collect::<Vec<Value>>()},
        "actor": {"app_name": claim.agent},
        "api": {
            "operation": call.map_or(entry.kind(), |call| &call.tool),
            "service": {"name": call.map(|call| &call.server)},
            "request": id.map(|id| json!({"uid": id, "data": input.map(|input| &input.text)})),
        },
        "src_endpoint": {"hostname": device["hostname"], "uid": device["uid"]},
        "dst_endpoint": {"hostname": call.map(|call| &call.host)},
    });
    Some(Mapped::new(API_ACTIVITY, activity, fields))
}

pub(super) fn finding(entry: &Entry, finding: &Finding) -> Mapped<'static> {
    let technique = finding.technique.as_ref().map(|id| match id.split_once('.') {
        Some((whole, _)) => [json!({"technique": {"uid": whole}, "sub_technique": {"uid": id}})],
        None => [json!({"technique": {"uid": id}})],
    });
    let mut fields = json!({
        "status_id": 1,
        "status": "New",
        "finding_info": {
            "uid": uid(entry),
            "title": finding.summary,
            "desc": finding.explanation,
            "analytic": {"name": finding.rule, "type_id": RULE_ANALYTIC},
            "attacks": technique,
            "related_events": [{"uid": format!("{}:{}", entry.session, entry.seq)}],
        },
    });
    let level = match finding.severity.as_str() {
        "high" => HIGH,
        "medium" => MEDIUM,
        _ => LOW,
    };
    merge(&mut fields, severity(level));
    Mapped::new(DETECTION_FINDING, (1, "Create"), fields)
}
