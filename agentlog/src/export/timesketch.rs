//! Maps ledger lines and findings to the JSON lines that Timesketch imports.

use agentlog_ledger::store::Verified;
use agentlog_ledger::text::printable;
use jiff::tz::Offset;
use serde_json::{Value, json};

use crate::present::json;
use crate::present::timeline::Entry;

/// Every field is flat and keeps one type, as Timesketch indexes each by the first value it sees.
pub fn event(Verified { session, report }: &Verified, entry: &Entry) -> Value {
    let (intro, peer) = (session.intro(), entry.peer.as_ref());
    let pid = entry.actor.as_ref().and_then(|actor| actor.pid);
    let by = match (entry.program().map(printable), pid) {
        (Some(program), Some(pid)) => format!("{program} (pid {pid}): "),
        _ => String::new(),
    };
    let asked = entry.data["name"].as_str().filter(|_| entry.kind().starts_with("dns_"));
    let mut event = json!({
        "message": format!("{by}{} {}", entry.kind(), entry.summary()).trim_end(),
        "datetime": format!("{:.6}", entry.time.display_with_offset(Offset::UTC)),
        "timestamp": entry.time.as_microsecond(),
        "timestamp_desc": description(entry.kind()),
        "data_type": format!("agentlog:{}", entry.kind()),
        "session": *entry.session,
        "seq": entry.seq,
        "verdict": report.verdict,
        "hostname": intro.host.as_ref().map(|host| &host.name),
        "username": intro.user.as_ref().map(|user| &user.name),
        "kind": entry.kind(),
        "process": entry.process,
        "pid": pid,
        "program": entry.program(),
        "path": entry.data["path"].as_str(),
        "address": peer.map(|peer| &peer.address),
        "port": peer.map(|peer| peer.port),
        "domain": peer.and_then(|peer| peer.host.as_deref()).or(asked),
        "severity": entry.data["severity"].as_str(),
        "error": entry.data["error"].as_str(),
        "data": json::to_string(&entry.data),
    });
    if let Value::Object(fields) = &mut event {
        fields.retain(|_, value| !value.is_null());
    }
    event
}

/// What the time is the time of. An attempt that failed has the same description, and an `error`.
fn description(kind: &str) -> &'static str {
    match kind {
        "header" => "Recording started",
        "close" => "Recording ended",
        "lost" => "Events lost",
        "adopt" | "fork" => "Process started",
        "exec" => "Program run",
        "exit" | "agent_exit" => "Process ended",
        "open" => "File opened",
        "mkdir" | "mknod" | "link" | "symlink" => "File created",
        "unlink" | "rmdir" => "File deleted",
        "rename" => "File renamed",
        "truncate" | "chmod" | "chown" => "File changed",
        "connect" | "accept" | "send" => "Connection opened",
        "listen" => "Listener opened",
        "outcome" | "server_name" | "traffic" => "Connection updated",
        "dns_question" => "DNS question",
        "dns_answer" => "DNS answer",
        "privilege" => "Privilege changed",
        "prompt" => "Prompt reported",
        "tool_call" | "tool_ask" | "tool_decision" | "tool_result" => "Tool call reported",
        "grant" | "settings" | "policy" | "inherited" => "Authority recorded",
        "finding" => "Finding",
        _ => "Event recorded",
    }
}
