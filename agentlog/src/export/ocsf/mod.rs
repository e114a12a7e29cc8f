//! Maps ledger lines and findings to events of the Open Cybersecurity Schema Framework.

mod agent;
mod network;
mod system;

use std::io::{self, Write};

use agentlog_ledger::event::Payload;
use agentlog_ledger::event::claim::{Statement, Verdict};
use agentlog_ledger::event::net::Outcome;
use agentlog_ledger::store::Verified;
use serde_json::{Map, Value, json};

use super::gaps;
use crate::present::json::write_line;
use crate::present::timeline::{Entry, Item};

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

/// Writes some of a session's entries, one a line.
pub fn write(verified: &Verified, entries: &[Entry], mut out: &mut dyn Write) -> io::Result<()> {
    let mapper = Mapper::new(verified);
    entries.iter().try_for_each(|entry| write_line(&mut out, &mapper.event(entry)))
}

/// Maps the entries of one session, in any order.
pub struct Mapper {
    device: Value,
    user: Value,
    verdict: &'static str,
    withheld: Option<Value>,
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
        let withheld = gaps::withheld(report).map(|counts| json!(counts));
        Self { device, user: user.into(), verdict: report.verdict.name(), withheld }
    }

    /// A line that no class describes is a Base Event, so that nothing is left out.
    pub fn event(&self, entry: &Entry) -> Value {
        let Mapped { class, activity, fields } =
            self.classify(entry).unwrap_or_else(|| base(entry, INFORMATIONAL));
        let mut event = json!({
            "class_uid": class.0,
            "class_name": class.1,
            "category_uid": class.0 / 1000,
            "activity_id": activity.0,
            "activity_name": activity.1,
            "type_uid": class.0 * 100 + activity.0,
            "time": entry.time.as_millisecond(),
            "message": format!("{} {}", entry.kind(), entry.summary()).trim_end(),
            "status_code": entry.error(),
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
        let mut unmapped = json!({"verdict": self.verdict});
        if let Some(withheld) = &self.withheld {
            unmapped["withheld"] = withheld.clone();
        }
        unmapped["line"] = entry.data();
        event["unmapped"] = unmapped;
        event
    }

    fn classify<'a>(&self, entry: &'a Entry) -> Option<Mapped<'a>> {
        let payload = match &entry.item {
            Item::Line(line, _) => &line.payload,
            Item::Finding(finding) => return Some(agent::finding(entry, finding)),
            Item::Record { .. } => return Some(base(entry, MEDIUM)),
        };
        match payload {
            Payload::Open(open) => Some(system::open(open)),
            Payload::Change(change) => Some(system::change(change)),
            Payload::Adopt(_) | Payload::Fork(_) => system::birth(entry),
            Payload::Exec(exec) => system::exec(entry, exec),
            Payload::Exit(exit) => system::exit(entry, exit),
            Payload::Privilege(privilege) => system::privilege(entry, privilege),
            Payload::Reach(reach) => system::reach(entry, reach),
            Payload::Connection(connection) => Some(network::connection(entry, connection)),
            Payload::Settled(settled) => Some(network::later(entry, Some(settled.outcome))),
            Payload::ServerName(_) => Some(network::later(entry, None)),
            Payload::Traffic(traffic) => Some(network::traffic(entry, traffic)),
            Payload::Question(question) => Some(network::question(question)),
            Payload::Answer(answer) => Some(network::answer(answer)),
            Payload::Claim(claim) => agent::tool_call(entry, claim, &self.device),
            Payload::Lost(_) => Some(base(entry, MEDIUM)),
            Payload::Warning(_) | Payload::Discarded(_) => Some(base(entry, LOW)),
            Payload::Header(_) | Payload::Close(_) | Payload::Heartbeat(_) => None,
            Payload::Host(_) | Payload::User(_) | Payload::Command(_) | Payload::Index(_) => None,
            Payload::Recorder(_) | Payload::AgentExit(_) | Payload::Intake(_) => None,
            Payload::Inherited(_) | Payload::Policy(_) | Payload::Settings(_) => None,
            Payload::Snapshot(_) | Payload::Version(_) | Payload::Script(_) => None,
            Payload::Transcript(_) | Payload::Uring(_) | Payload::Secrets(_) => None,
            Payload::Repository(_) | Payload::Orphan(_) | Payload::Statement(_) => None,
            Payload::Text(_) | Payload::AddedLines(_) | Payload::Program(_) => None,
            Payload::Container(_) | Payload::EngineRequest(_) | Payload::Unknown(_) => None,
        }
    }
}

/// The same on every export, so that a SIEM can drop repeats.
fn uid(entry: &Entry) -> String {
    let Entry { session, seq, .. } = entry;
    match &entry.item {
        Item::Line(..) => format!("{session}:{seq}"),
        // One line can be a rule's evidence for several subjects.
        Item::Finding(finding) => {
            let subject = finding.subject.as_deref().unwrap_or_default();
            format!(
                "{session}:{seq}:{}:{:.8}",
                finding.rule,
                blake3::hash(subject.as_bytes()).to_hex()
            )
        }
        Item::Record { .. } => format!("{session}:{seq}:record"),
    }
}

fn base(entry: &Entry, level: Named) -> Mapped<'_> {
    Mapped { class: (0, "Base Event"), activity: (OTHER, entry.kind()), fields: severity(level) }
}

fn severity((id, name): Named) -> Value {
    json!({"severity_id": id, "severity": name})
}

fn status(entry: &Entry) -> Value {
    const UNKNOWN: Named = (0, "Unknown");
    const SUCCESS: Named = (1, "Success");
    const FAILURE: Named = (2, "Failure");
    let of_outcome = |outcome| match outcome {
        Outcome::Established => SUCCESS,
        Outcome::Refused | Outcome::Failed => FAILURE,
        Outcome::Pending => UNKNOWN,
    };
    let (id, name) = match entry.payload() {
        _ if entry.error().is_some() => FAILURE,
        Some(Payload::Open(open)) if open.unconfirmed => UNKNOWN,
        Some(Payload::Change(change)) if change.unconfirmed => UNKNOWN,
        Some(Payload::Connection(connection)) => of_outcome(connection.outcome),
        Some(Payload::Settled(settled)) => of_outcome(settled.outcome),
        Some(Payload::Claim(claim)) => match &claim.statement {
            Statement::Call(_) | Statement::Ask(_) => UNKNOWN,
            Statement::Decision(it) if it.decision == Verdict::Unknown => UNKNOWN,
            Statement::Decision(it) if it.decision == Verdict::Refused => FAILURE,
            Statement::Result(result) if result.failed => FAILURE,
            _ => SUCCESS,
        },
        // It may have failed in a way that this release cannot read.
        Some(Payload::Unknown(_)) if entry.group().is_some() => UNKNOWN,
        _ => SUCCESS,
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
