//! Lines that name what steered an agent, and what it left to steer or run later.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::version::Content;

/// A tool's whole input or output, or an instruction file, scrubbed and stored beside the ledger.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub role: Role,
    /// The tool call, for an input or an output.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: Option<String>,
    /// The file, for instructions.
    #[serde(default, skip_serializing_if = "is_default")]
    pub path: Option<String>,
    pub content: Content,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    #[default]
    Input,
    Output,
    Instructions,
}

/// A watched file, which runs later or gives orders, has changed. The line's `process` last
/// touched it. Both versions are scrubbed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AddedLines {
    pub path: String,
    /// The first few lines that are new and not blank, each cut short. There are none if either
    /// version was missed.
    #[serde(default)]
    pub lines: Vec<String>,
    /// How many such lines there are in all.
    #[serde(default, skip_serializing_if = "is_default")]
    pub count: u64,
    /// Absent for a new file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub before: Option<Content>,
    /// Absent for a deleted file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Option<Content>,
}
