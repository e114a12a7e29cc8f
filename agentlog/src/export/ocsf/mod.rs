//! Maps ledger lines and findings to events of the Open Cybersecurity Schema Framework.

mod agent;
mod event;
mod network;
mod system;

use std::borrow::Cow;
use std::io::{self, Write};
use std::sync::Arc;

use agentlog_ledger::event::Payload;
use agentlog_ledger::event::claim::{Statement, Verdict};
use agentlog_ledger::event::net::Outcome;
use agentlog_ledger::store::Verified;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use self::event::{Actor, Event, File, Metadata, Uid, Unmapped};
use super::gaps;
use crate::present::json::{prepared, write_line};
use crate::present::timeline::{Entry, Item};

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
    /// The file, and what it was renamed to. Most events have only these, and a `Value` is slow.
    files: [Option<File<'a>>; 2],
}

impl<'a> Mapped<'a> {
    fn new(class: Named, activity: (u32, &'a str), fields: Value) -> Self {
        Self { class, activity, fields, files: [None, None] }
    }
}

/// Writes some of a session's entries, one a line.
pub fn write(verified: &Verified, entries: &[Entry], out: &mut impl Write) -> io::Result<()> {
    let mapper = Mapper::new(verified);
    let is_same_actor = |one: &Entry, next: &Entry| {
        let program = |it: &Entry| it.actor.as_ref().map(|actor| Arc::as_ptr(&actor.program));
        one.process == next.process && program(one) == program(next)
    };
    for run in entries.chunk_by(is_same_actor) {
        let mut process = json!(system::own_process(&run[0]));
        drop_nulls(&mut process);
        let process = prepared(&process);
        run.iter().try_for_each(|it| write_line(out, &mapper.event(it, process.as_deref())))?;
    }
    Ok(())
}

/// Maps the entries of one session, in any order.
struct Mapper {
    device: Value,
    written_device: Option<Box<RawValue>>,
    user: Option<Box<RawValue>>,
    verdict: &'static str,
    withheld: Option<Value>,
}

impl Mapper {
    fn new(Verified { session, report }: &Verified) -> Self {
        let intro = session.intro();
        // A bundle may withhold the host's name, but never the id of its store.
        let mut device = json!({
            "type_id": 0,
            "hostname": intro.host.as_ref().map(|host| &host.name),
            "uid": session.header().map_or(session.id(), |header| header.store),
        });
        let user = intro.user.as_ref();
        let mut user =
            json!(user.map(|user| json!({"name": user.name, "uid": user.uid.to_string()})));
        [&mut device, &mut user].into_iter().for_each(drop_nulls);
        let withheld = gaps::withheld(report).map(|counts| json!(counts));
        let (written_device, user) = (prepared(&device), prepared(&user));
        Self { device, written_device, user, verdict: report.verdict.name(), withheld }
    }

    /// A line that no class describes is a Base Event, so that nothing is left out.
    fn event<'a>(&'a self, entry: &'a Entry, process: Option<&'a RawValue>) -> impl Serialize {
        let Mapped { class, activity, mut fields, files: [file, file_result] } =
            self.classify(entry).unwrap_or_else(|| base(entry, INFORMATIONAL));
        drop_nulls(&mut fields);
        let mut own = |name: &str| fields.as_object_mut().and_then(|it| it.shift_remove(name));
        let (mut metadata, mut actor) =
            (own("metadata").unwrap_or_default(), own("actor").unwrap_or_default());
        let take = |object: &mut Value, name: &str| object.get_mut(name).map(Value::take);
        let status = status(entry);
        let mut message = format!("{} {}", entry.kind(), entry.summary());
        message.truncate(message.trim_end().len());
        Event {
            class_uid: class.0,
            class_name: class.1,
            category_uid: class.0 / 1000,
            activity_id: activity.0,
            activity_name: activity.1,
            type_uid: class.0 * 100 + activity.0,
            time: entry.time.as_millisecond(),
            message,
            status_code: entry.error(),
            metadata: Metadata::of(entry, uid(entry), take(&mut metadata, "labels")),
            device: self.written_device.as_deref(),
            actor: Actor {
                session: Uid { uid: &entry.session },
                user: self.user.as_deref(),
                process: match take(&mut actor, "process") {
                    Some(own) => prepared(&own).map(Cow::Owned),
                    None => process.map(Cow::Borrowed),
                },
                app_name: take(&mut actor, "app_name"),
            },
            severity_id: own("severity_id").unwrap_or(INFORMATIONAL.0.into()),
            severity: own("severity").unwrap_or_else(|| INFORMATIONAL.1.into()),
            status_id: own("status_id").unwrap_or(status.0.into()),
            status: own("status").unwrap_or_else(|| status.1.into()),
            file,
            file_result,
            fields,
            unmapped: Unmapped {
                verdict: self.verdict,
                withheld: self.withheld.as_ref(),
                line: entry.data_to_write(),
            },
        }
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
    Mapped::new((0, "Base Event"), (OTHER, entry.kind()), severity(level))
}

fn severity((id, name): Named) -> Value {
    json!({"severity_id": id, "severity": name})
}

fn status(entry: &Entry) -> Named {
    const UNKNOWN: Named = (0, "Unknown");
    const SUCCESS: Named = (1, "Success");
    const FAILURE: Named = (2, "Failure");
    let of_outcome = |outcome| match outcome {
        Outcome::Established => SUCCESS,
        Outcome::Refused | Outcome::Failed => FAILURE,
        Outcome::Pending => UNKNOWN,
    };
    match entry.payload() {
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
    }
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
