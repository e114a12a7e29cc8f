//! Hands each hook message and log record to its agent's own reader.

use std::path::Path;

use agentlog_ledger::event::claim::Call;
use agentlog_patterns::scrub::Scrubber;
use jiff::Timestamp;
use serde_json::Value;

use crate::descriptor::Agent;
use crate::known::acp::{Dialogue, Entry};
use crate::reader::{self, Batch, Reader, Said};
use crate::rule::Roots;
use crate::{known, otlp, sensitive};

/// One thing that an agent said, before anything is known of its sender.
pub struct Report {
    pub agent: &'static Agent,
    pub conversation: Option<String>,
    pub at: Option<Timestamp>,
    /// The agent itself says that no person is there.
    pub headless: bool,
    pub said: Said,
}

pub fn reader<'a>(scrubber: &'a Scrubber, roots: Roots<'a>) -> Reader<'a> {
    Reader { scrubber, roots, is_credential_file: sensitive::may_hold_credentials }
}

/// Whether a call's output must be withheld, as it names a credential file.
pub fn names_credential(call: &Call) -> bool {
    reader::names_any(call, sensitive::may_hold_credentials)
}

/// `None` means malformed.
pub fn hook(agent: &'static Agent, payload: &Value, reader: Reader) -> Option<Vec<Report>> {
    let workspace = payload["cwd"].as_str().map_or(reader.roots.workspace, Path::new);
    let reader = Reader { roots: Roots { workspace, ..reader.roots }, ..reader };
    let mut batch = (agent.reports.hook)(payload, reader)?;
    batch.headless |= payload["headless"] == true;
    let conversation =
        reader.name(&payload["session_id"]).or(reader.name(&payload["conversation"]));
    Some(reports(agent, batch, conversation, None).collect())
}

/// `None` means malformed. Most records are of no interest and give no reports.
pub fn telemetry(body: &[u8], reader: Reader) -> Option<Vec<Report>> {
    let read = |fields: &Value| {
        let name = fields[otlp::NAME].as_str()?;
        let (agent, mut batch) = known::ALL
            .iter()
            .find_map(|agent| Some((*agent, (agent.reports.telemetry)(name, fields, reader)?)))?;
        batch.headless |= fields["interactive"] == false;
        let conversation =
            reader.name(&fields["conversation.id"]).or(reader.name(&fields["session.id"]));
        let at = fields["event.timestamp"].as_str().and_then(|stamp| stamp.parse().ok());
        Some(reports(agent, batch, conversation, at))
    };
    Some(otlp::records(body)?.iter().filter_map(read).flatten().collect())
}

/// Takes one entry of the relay's feed. The error is why it is discarded.
pub fn editor(
    dialogue: &mut Dialogue,
    entry: &[u8],
    reader: Reader,
) -> Result<Vec<Report>, &'static str> {
    let (from, at, line) = match Entry::decode(entry).ok_or("malformed")? {
        Entry::Line { from, at, line } => (from, at, line),
        Entry::Oversized => return Err("oversized"),
        Entry::Flood => return Err("flood"),
    };
    // Either side may well accept bytes that are not text, and then act on the message.
    let messages = match serde_json::from_str(&String::from_utf8_lossy(line)) {
        Ok(Value::Array(batch)) => batch,
        Ok(message) => vec![message],
        Err(_) => return Err("malformed"),
    };
    let agent = dialogue.agent;
    let batches = messages.iter().map(|message| dialogue.hear(from, message, at, reader));
    Ok(batches.flat_map(|batch| reports(agent, batch, None, Some(at))).collect())
}

fn reports(
    agent: &'static Agent,
    Batch { said, earlier, conversation, headless }: Batch,
    usual_conversation: Option<String>,
    at: Option<Timestamp>,
) -> impl Iterator<Item = Report> {
    let conversation = conversation.or(usual_conversation);
    let earlier = earlier.into_iter().map(|(at, said)| (Some(at), said));
    earlier.chain(said.into_iter().map(move |said| (at, said))).map(move |(at, said)| Report {
        agent,
        conversation: conversation.clone(),
        at,
        headless,
        said,
    })
}
