//! Maps ledger lines and findings to events of the Open Cybersecurity Schema Framework.

mod agent;
mod network;
mod system;

use agentlog_ledger::store::Verified;
use serde_json::{Map, Value, json};

use crate::present::timeline::Entry;

const VERSION: &str = "1.8.0";

/// An id and its caption.
type Named = (u32, &'static str);

const OTHER: u32 = 99;
const INFORMATIONAL: Named = (1, "Informational");
const LOW: Named = (2, "Low");
const MEDIUM: Named = (3, "Medium");
const HIGH: Named = (4, "High");

/// What sets one event apart from the others. Its fields replace the shared ones.
struct Mapped<'a> {
    class: Named,
    activity: (u32, &'a str),
    fields: Value,
}

/// Maps the entries of one session, in any order.
pub struct Mapper {
    device: Value,
    user: Value,
    verdict: &'static str,
}

impl Mapper {
    pub fn new(Verified { session, report }: &Verified) -> Self {
        let intro = session.intro();
        // A bundle may withhold the host's name, but never the id of its store.
        let device = json!({
            "type_id": 0,
            "hostname": intro.host.as_ref().map(|host| &host.name),
            "uid": session.header().map_or(session.id(), |header| header.store),
        });
        let user = intro.user.as_ref();
        let user = user.map(|user| json!({"name": user.name, "uid": user.uid.to_string()}));
        Self { device, user: user.into(), verdict: report.verdict.name() }
    }

    /// A line that no class describes is a Base Event, so that nothing is left out.
    pub fn event(&self, entry: &Entry) -> Value {
        let Mapped { class, activity, fields } = system::file(entry)
            .or_else(|| system::process(entry))
            .or_else(|| network::socket(entry))
            .or_else(|| network::lookup(entry))
            .or_else(|| agent::tool_call(entry, &self.device))
            .or_else(|| agent::finding(entry))
            .unwrap_or_else(|| base(entry));
        let mut event = json!({
            "class_uid": class.0,
            "class_name": class.1,
            "category_uid": class.0 / 1000,
            "activity_id": activity.0,
            "activity_name": activity.1,
            "type_uid": class.0 * 100 + activity.0,
            "time": entry.time.as_millisecond(),
            "message": format!("{} {}", entry.kind(), entry.summary()).trim_end(),
            "status_code": entry.data["error"],
            "metadata": {
                "version": VERSION,
                "product": {
                    "name": "agentlog",
                    "vendor_name": "agentlog",
                    "version": env!("CARGO_PKG_VERSION"),
                },
                // Only with this profile can every class have an actor and a device.
                "profiles": ["host"],
                "uid": uid(entry),
                "correlation_uid": *entry.session,
                "sequence": entry.seq,
                "event_code": entry.kind(),
            },
            "device": self.device,
            "actor": {
                "session": {"uid": *entry.session},
                "user": self.user,
                "process": system::own_process(entry),
            },
        });
        merge(&mut event, severity(INFORMATIONAL));
        merge(&mut event, status(entry));
        merge(&mut event, fields);
        drop_nulls(&mut event);
        event["unmapped"] = json!({"verdict": self.verdict, "line": entry.data});
        event
    }
}

/// The same on every export, so that a SIEM can drop repeats.
fn uid(entry: &Entry) -> String {
    match entry.kind() {
        // One line can be a rule's evidence for several subjects.
        "finding" => {
            let subject = blake3::hash(entry.text("subject").as_bytes()).to_hex();
            format!("{}:{}:{}:{subject:.8}", entry.session, entry.seq, entry.text("rule"))
        }
        _ => format!("{}:{}", entry.session, entry.seq),
    }
}

fn base(entry: &Entry) -> Mapped<'_> {
    let level = match entry.kind() {
        "lost" => MEDIUM,
        "warning" | "discarded" => LOW,
        _ => INFORMATIONAL,
    };
    Mapped { class: (0, "Base Event"), activity: (OTHER, entry.kind()), fields: severity(level) }
}

fn severity((id, name): Named) -> Value {
    json!({"severity_id": id, "severity": name})
}

fn status(entry: &Entry) -> Value {
    let line = &entry.data;
    let has_failed = !line["error"].is_null()
        || line["failed"] == true
        || line["decision"] == "refused"
        || matches!(entry.text("outcome"), "refused" | "failed");
    let is_unknown = line["unconfirmed"] == true
        || line["outcome"] == "pending"
        || line["decision"] == "unknown"
        || matches!(entry.kind(), "tool_call" | "tool_ask");
    let (id, name) = match (has_failed, is_unknown) {
        (true, _) => (2, "Failure"),
        (_, true) => (0, "Unknown"),
        _ => (1, "Success"),
    };
    json!({"status_id": id, "status": name})
}

/// Adds `fields` to `event`. Of an object that both have, each field is replaced whole.
fn merge(event: &mut Value, fields: Value) {
    let Value::Object(fields) = fields else { return };
    for (name, value) in fields {
        match (&mut event[name], value) {
            (Value::Object(shared), Value::Object(own)) => shared.extend(own),
            (place, value) => *place = value,
        }
    }
}

/// The schema has no nulls: what is not known is absent.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => fields.retain(|_, field| {
            drop_nulls(field);
            !field.is_null() && !field.as_object().is_some_and(Map::is_empty)
        }),
        _ => {}
    }
}
