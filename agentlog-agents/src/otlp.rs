//! Takes the log records out of an OpenTelemetry batch, in either encoding, plain or gzipped.

use std::io::Read;

use flate2::read::GzDecoder;
use opentelemetry_proto::tonic::common::v1::{AnyValue, any_value};
use opentelemetry_proto::tonic::logs::v1::{LogRecord, LogsData};
use prost::Message;
use serde_json::Value;

/// The attribute that names a record. Some exporters give the name only as the body.
pub const NAME: &str = "event.name";

/// An object of attributes for each record. `None` means malformed.
pub fn records(body: &[u8]) -> Option<Vec<Value>> {
    from_json(body).or_else(|| from_protobuf(body))
}

/// Stops one byte past `limit`. `None` means malformed.
pub fn gunzip(body: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    GzDecoder::new(body).take(limit as u64 + 1).read_to_end(&mut plain).ok()?;
    Some(plain)
}

/// Read loosely, as exporters differ in how they write numbers and what they leave out.
fn from_json(body: &[u8]) -> Option<Vec<Value>> {
    fn items<'a>(parent: &'a Value, list: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
        parent[list].as_array().into_iter().flatten()
    }
    // A value has one entry, named for its type, such as `stringValue`.
    let attribute = |pair: &Value| {
        let value = pair["value"].as_object()?.values().find(|value| !value.is_null())?;
        Some((pair["key"].as_str()?.to_owned(), value.clone()))
    };
    let attributes = |record: &Value| {
        let name = (NAME.to_owned(), record["body"]["stringValue"].clone());
        [name].into_iter().chain(items(record, "attributes").filter_map(attribute)).collect()
    };
    let batch: Value = serde_json::from_slice(body).ok()?;
    let scopes = batch["resourceLogs"].as_array()?.iter().flat_map(|it| items(it, "scopeLogs"));
    Some(scopes.flat_map(|scope| items(scope, "logRecords")).map(attributes).collect())
}

fn from_protobuf(body: &[u8]) -> Option<Vec<Value>> {
    let entry = |key: String, value: Option<AnyValue>| match value?.value? {
        any_value::Value::StringValue(text) => Some((key, Value::from(text))),
        any_value::Value::BoolValue(flag) => Some((key, flag.into())),
        any_value::Value::IntValue(number) => Some((key, number.into())),
        _ => None,
    };
    let attributes = |record: LogRecord| {
        let pairs = record.attributes.into_iter().filter_map(|pair| entry(pair.key, pair.value));
        entry(NAME.into(), record.body).into_iter().chain(pairs).collect()
    };
    let batch = LogsData::decode(body).ok().filter(|batch| !batch.resource_logs.is_empty())?;
    let scopes = batch.resource_logs.into_iter().flat_map(|resource| resource.scope_logs);
    Some(scopes.flat_map(|scope| scope.log_records).map(attributes).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_binary_attributes_and_refuses_every_cut() {
        let wrap = |number: u8, body: &[u8]| [&[number << 3 | 2, body.len() as u8], body].concat();
        let pair =
            |key: &str, value: &[u8]| wrap(6, &[wrap(1, key.as_bytes()), wrap(2, value)].concat());
        let record = [pair("a", &wrap(1, b"x")), pair("n", &[3 << 3, 0xac, 0x02])].concat();
        let request = wrap(1, &wrap(2, &wrap(2, &record)));
        assert_eq!(records(&request).unwrap(), [serde_json::json!({"a": "x", "n": 300})]);
        assert!((0..request.len()).all(|end| records(&request[..end]).is_none()));
    }
}
