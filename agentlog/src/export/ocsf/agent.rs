//! API Activity for an agent's tool calls, and Detection Finding for what the rules make of a session.

use serde_json::{Value, json};

use super::{HIGH, LOW, MEDIUM, Mapped, Named, OTHER, merge, severity, uid};
use crate::present::timeline::Entry;

const API_ACTIVITY: Named = (6003, "API Activity");
const DETECTION_FINDING: Named = (2004, "Detection Finding");

const RULE_ANALYTIC: u32 = 1;

/// A call, and its request for permission, decision and result, all with the call's id.
pub(super) fn tool_call<'a>(entry: &'a Entry, device: &Value) -> Option<Mapped<'a>> {
    let line = &entry.data;
    let operation = match entry.kind() {
        "tool_call" => entry.text("tool"),
        kind @ ("tool_ask" | "tool_decision" | "tool_result") => kind,
        _ => return None,
    };
    let activity = match (line["paths"].is_array(), line["writes"] == true) {
        (true, true) => (3, "Update"),
        (true, false) => (2, "Read"),
        _ => (OTHER, entry.kind()),
    };
    let request = line["call"].as_str().map(|id| json!({"uid": id, "data": line["input"]["text"]}));
    let labels = ["claim"].into_iter().chain(line["flag"].as_str());
    let fields = json!({
        "metadata": {"labels": labels.collect::<Vec<_>>()},
        "actor": {"app_name": line["agent"]},
        "api": {"operation": operation, "service": {"name": line["server"]}, "request": request},
        "src_endpoint": {"hostname": device["hostname"], "uid": device["uid"]},
        "dst_endpoint": {"hostname": line["host"]},
    });
    Some(Mapped { class: API_ACTIVITY, activity, fields })
}

pub(super) fn finding(entry: &Entry) -> Option<Mapped<'_>> {
    if entry.kind() != "finding" {
        return None;
    }
    let line = &entry.data;
    let technique = line["technique"].as_str().map(|id| match id.split_once('.') {
        Some((whole, _)) => [json!({"technique": {"uid": whole}, "sub_technique": {"uid": id}})],
        None => [json!({"technique": {"uid": id}})],
    });
    let mut fields = json!({
        "status_id": 1,
        "status": "New",
        "finding_info": {
            "uid": uid(entry),
            "title": line["summary"],
            "desc": line["explanation"],
            "analytic": {"name": entry.text("rule"), "type_id": RULE_ANALYTIC},
            "attacks": technique,
            "related_events": [{"uid": format!("{}:{}", entry.session, entry.seq)}],
        },
    });
    let level = match entry.text("severity") {
        "high" => HIGH,
        "medium" => MEDIUM,
        _ => LOW,
    };
    merge(&mut fields, severity(level));
    Some(Mapped { class: DETECTION_FINDING, activity: (1, "Create"), fields })
}
