//! The processes of a session, each with its effects.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Severity;
use crate::analysis::Database;

#[derive(Serialize, Deserialize)]
pub struct Process {
    pub session: String,
    pub process: u64,
    pub parent: Option<u64>,
    pub pid: Option<u64>,
    /// Its last exec, or else its start.
    pub seq: Option<u64>,
    pub program: String,
    pub argv: Vec<String>,
    /// As for a [`Step`](super::Step).
    pub real_name: Option<String>,
    pub doubtful: bool,
    /// The call's command, if this is the agent's wrapper or sandbox around it.
    pub wraps: Option<String>,
    /// It is a script or a helper that the agent runs for itself.
    pub is_chore: bool,
    /// It never ran a program of its own.
    pub inherited: bool,
    pub role: String,
    pub exit_code: Option<i64>,
    pub signal: Option<String>,
    pub tool_call: Option<String>,
    pub call_number: Option<u64>,
    /// Set on the first process of such a script.
    pub install_script: Option<String>,
    /// Numbers of files.
    pub written: u64,
    pub deleted: u64,
    pub hosts: Vec<String>,
    pub findings: Vec<Flag>,
}

#[derive(Serialize, Deserialize)]
pub struct Flag {
    pub seq: u64,
    pub rule: String,
    pub severity: Severity,
}

impl Process {
    /// A parent comes before its children.
    pub fn all(database: &Database) -> Result<Vec<Self>> {
        database.all(sql!("answer/tree"), ())
    }
}
