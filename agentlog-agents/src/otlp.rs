//! Reads a batch of OpenTelemetry log records.

use agentlog_ledger::event::claim::Agent;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::report::{Reader, Report};
use crate::{claude, codex, gemini, protobuf};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Batch {
    resource_logs: Vec<ResourceLogs>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceLogs {
    scope_logs: Vec<ScopeLogs>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ScopeLogs {
    log_records: Vec<Record>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Record {
    body: Value,
    attributes: Vec<Attribute>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Attribute {
    key: String,
    /// One entry, named for its type, such as `stringValue`.
    value: Option<Map<String, Value>>,
}

/// `None` means malformed. Most records are of no interest and give no reports.
pub fn read(body: &[u8], reader: Reader) -> Option<Vec<Report>> {
    let records = from_json(body).or_else(|| protobuf::log_attributes(body))?;
    Some(records.iter().flat_map(|fields| reports(fields, reader)).collect())
}

fn from_json(body: &[u8]) -> Option<Vec<Value>> {
    let batch: Batch = serde_json::from_slice(body).ok()?;
    let attributes = |record: Record| {
        let name = ("event.name".to_owned(), record.body["stringValue"].clone());
        let field = |attribute: Attribute| {
            Some((attribute.key, attribute.value?.into_values().find(|value| !value.is_null())?))
        };
        [name].into_iter().chain(record.attributes.into_iter().filter_map(field)).collect()
    };
    let scopes = batch.resource_logs.into_iter().flat_map(|resource| resource.scope_logs);
    Some(scopes.flat_map(|scope| scope.log_records).map(attributes).collect())
}

fn reports(fields: &Value, reader: Reader) -> Vec<Report> {
    let name = fields["event.name"].as_str().unwrap_or("");
    let (agent, said) = if let Some(event) = name.strip_prefix("codex.") {
        (Agent::Codex, codex::messages::telemetry(event, fields, reader))
    } else if let Some(event) = name.strip_prefix("gemini_cli.") {
        (Agent::Gemini, gemini::messages::telemetry(event, fields, reader))
    } else {
        let event = name.trim_start_matches("claude_code.");
        (Agent::Claude, claude::messages::telemetry(event, fields, reader))
    };
    let conversation =
        reader.name(&fields["conversation.id"]).or(reader.name(&fields["session.id"]));
    let at = fields["event.timestamp"].as_str().and_then(|stamp| stamp.parse().ok());
    let headless = fields["originator"] == "codex_exec" || fields["interactive"] == false;
    let report = |said| Report { agent, conversation: conversation.clone(), at, headless, said };
    said.into_iter().map(report).collect()
}

/// Exporters write a boolean either as one or as text.
pub fn is_false(value: &Value) -> bool {
    value == false || value == "false"
}
