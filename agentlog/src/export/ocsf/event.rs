//! The fields that every event has. The schema has no nulls: what is not known is absent.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::present::timeline::Entry;

const VERSION: &str = "1.8.0";

#[derive(Serialize)]
pub struct Event<'a, Line> {
    pub class_uid: u32,
    pub class_name: &'static str,
    pub category_uid: u32,
    pub activity_id: u32,
    pub activity_name: &'a str,
    pub type_uid: u32,
    pub time: i64,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status_code: Option<&'a str>,
    pub metadata: Metadata<'a>,
    pub device: Option<&'a RawValue>,
    pub actor: Actor<'a>,
    pub severity_id: Value,
    pub severity: Value,
    pub status_id: Value,
    pub status: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<File<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file_result: Option<File<'a>>,
    /// The other fields of its class.
    #[serde(flatten)]
    pub fields: Value,
    pub unmapped: Unmapped<'a, Line>,
}

#[derive(Serialize)]
pub struct Metadata<'a> {
    version: &'static str,
    product: Product,
    profiles: [&'static str; 1],
    uid: String,
    correlation_uid: &'a str,
    sequence: u64,
    event_code: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Value>,
}

#[derive(Serialize)]
struct Product {
    name: &'static str,
    vendor_name: &'static str,
    version: &'static str,
}

#[derive(Serialize)]
pub struct Actor<'a> {
    pub session: Uid<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process: Option<Cow<'a, RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_name: Option<Value>,
}

#[derive(Serialize)]
pub struct Uid<'a> {
    pub uid: &'a str,
}

#[derive(Serialize)]
pub struct Unmapped<'a, Line> {
    pub verdict: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub withheld: Option<&'a Value>,
    pub line: Line,
}

#[derive(Serialize)]
pub struct File<'a> {
    name: &'a str,
    path: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent_folder: Option<&'a str>,
    type_id: u32,
}

impl<'a> File<'a> {
    pub fn at(path: &'a str, type_id: u32) -> Self {
        let (parent_folder, name) = match path.trim_end_matches('/').rsplit_once('/') {
            Some(("", name)) => (Some("/"), name),
            Some((folder, name)) => (Some(folder), name),
            None => (None, path),
        };
        Self { name, path, parent_folder, type_id }
    }
}

impl<'a> Metadata<'a> {
    pub fn of(entry: &'a Entry, uid: String, labels: Option<Value>) -> Self {
        let name = "agentlog";
        Self {
            version: VERSION,
            product: Product { name, vendor_name: name, version: env!("CARGO_PKG_VERSION") },
            // Only with this profile can every class have an actor and a device.
            profiles: ["host"],
            uid,
            correlation_uid: &entry.session,
            sequence: entry.seq,
            event_code: entry.kind(),
            labels,
        }
    }
}
