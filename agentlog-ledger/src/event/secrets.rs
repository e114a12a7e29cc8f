//! Lines that say which secrets a session could hold. They never have a secret's value.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::version::Missed;

/// What the environment held at the start, or a likely credential file when it was opened.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Secrets {
    /// Absent for the environment.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<String>,
    #[serde(default)]
    pub held: Vec<Held>,
    /// Why `held` may lack something.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missed: Option<Missed>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Held {
    /// The variable, field or account that it is filed under, or else the file's name.
    pub name: String,
    /// In words, such as `GitHub token`.
    #[serde(rename = "type")]
    pub label: String,
    /// The hosts that it is meant for, with their subdomains.
    #[serde(default)]
    pub hosts: Vec<String>,
    /// As in its marker, `[secret:FINGERPRINT]`.
    pub fingerprint: String,
    /// The length of its value in bytes.
    pub size: u64,
}
