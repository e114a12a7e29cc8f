//! One occasion on which the model read something.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Reader {
    pub id: String,
    pub number: u64,
    pub tool: String,
    pub summary: String,
}

/// A tool call, or an instruction file, whose text is then its output.
#[derive(Deserialize)]
pub struct Reading {
    pub seq: u64,
    pub time: Timestamp,
    pub call: Option<Reader>,
    pub command: Option<String>,
    pub paths: Vec<String>,
    pub input: Option<String>,
    pub input_hash: Option<String>,
    pub output: Option<String>,
    pub output_hash: Option<String>,
    pub has_output: bool,
}
