//! Maps ledger lines and findings to the JSON lines that Timesketch imports.

use agentlog_ledger::event::claim::Statement;
use agentlog_ledger::event::{Payload, file, net};
use agentlog_ledger::store::Verified;
use agentlog_ledger::text::printable;
use jiff::tz::Offset;
use serde_json::{Value, json};

use super::gaps;
use crate::present::json;
use crate::present::timeline::{Entry, Item};

/// Every field is flat and keeps one type, as Timesketch indexes each by the first value it sees.
pub fn event(Verified { session, report }: &Verified, entry: &Entry) -> Value {
    let (intro, peer) = (session.intro(), entry.peer.as_ref());
    let pid = entry.actor.as_ref().and_then(|actor| actor.pid);
    let by = match (entry.program().map(printable), pid) {
        (Some(program), Some(pid)) => format!("{program} (pid {pid}): "),
        _ => String::new(),
    };
    let asked = match entry.payload() {
        Some(Payload::Question(question)) => Some(question.name.as_str()),
        Some(Payload::Answer(answer)) => Some(answer.name.as_str()),
        _ => None,
    };
    let mut event = json!({
        "message": format!("{by}{} {}", entry.kind(), entry.summary()).trim_end(),
        "datetime": format!("{:.6}", entry.time.display_with_offset(Offset::UTC)),
        "timestamp": entry.time.as_microsecond(),
        "timestamp_desc": description(entry),
        "data_type": format!("agentlog:{}", entry.kind()),
        "session": *entry.session,
        "seq": entry.seq,
        "verdict": report.verdict,
        "withheld": gaps::withheld(report).map(|counts| json!(counts).to_string()),
        "hostname": intro.host.as_ref().map(|host| &host.name),
        "username": intro.user.as_ref().map(|user| &user.name),
        "kind": entry.kind(),
        "process": entry.process,
        "pid": pid,
        "program": entry.program(),
        "path": entry.payload().and_then(Payload::path),
        "address": peer.map(|peer| &peer.address),
        "port": peer.map(|peer| peer.port),
        "domain": peer.and_then(|peer| peer.host.as_deref()).or(asked),
        "severity": entry.finding().map(|finding| &finding.severity),
        "error": entry.error(),
        "data": json::to_string(&entry.data()),
    });
    if let Value::Object(fields) = &mut event {
        fields.retain(|_, value| !value.is_null());
    }
    event
}

/// What the time is the time of. An attempt that failed has the same description, and an `error`.
fn description(entry: &Entry) -> &'static str {
    const OTHER: &str = "Event recorded";
    let payload = match &entry.item {
        Item::Line(line, _) => &line.payload,
        Item::Finding(_) => return "Finding",
        Item::Record { .. } => return "Record not whole",
    };
    match payload {
        Payload::Header(_) => "Recording started",
        Payload::Close(_) => "Recording ended",
        Payload::Lost(_) => "Events lost",
        Payload::Adopt(_) | Payload::Fork(_) => "Process started",
        Payload::Exec(_) => "Program run",
        Payload::Exit(_) | Payload::AgentExit(_) => "Process ended",
        Payload::Open(_) => "File opened",
        Payload::Change(change) => {
            use file::Operation::*;
            match change.operation {
                Mkdir | Mknod | Link | Symlink => "File created",
                Unlink | Rmdir => "File deleted",
                Rename => "File renamed",
                Truncate | Chmod | Chown => "File changed",
            }
        }
        Payload::Connection(connection) => {
            use net::Operation::*;
            match connection.operation {
                Connect | Accept | Send => "Connection opened",
                Listen => "Listener opened",
            }
        }
        Payload::Settled(_) | Payload::ServerName(_) | Payload::Traffic(_) => "Connection updated",
        Payload::Question(_) => "DNS question",
        Payload::Answer(_) => "DNS answer",
        Payload::Privilege(_) => "Privilege changed",
        Payload::Claim(claim) => {
            use Statement::*;
            match claim.statement {
                Prompt(_) => "Prompt reported",
                Call(_) | Ask(_) | Decision(_) | Result(_) => "Tool call reported",
                Grant(_) => "Authority recorded",
                Notice(_) => OTHER,
            }
        }
        Payload::Settings(_) | Payload::Policy(_) | Payload::Inherited(_) => "Authority recorded",
        Payload::Heartbeat(_) | Payload::Index(_) | Payload::Warning(_) => OTHER,
        Payload::Host(_) | Payload::User(_) | Payload::Command(_) | Payload::Recorder(_) => OTHER,
        Payload::Intake(_) | Payload::Discarded(_) | Payload::Reach(_) | Payload::Uring(_) => OTHER,
        Payload::Snapshot(_) | Payload::Version(_) | Payload::Script(_) => OTHER,
        Payload::Repository(_) | Payload::Orphan(_) | Payload::Statement(_) => OTHER,
        Payload::Text(_) | Payload::AddedLines(_) | Payload::Program(_) => OTHER,
        Payload::Container(_) | Payload::EngineRequest(_) => OTHER,
        Payload::Transcript(_) | Payload::Secrets(_) | Payload::Unknown(_) => OTHER,
    }
}
