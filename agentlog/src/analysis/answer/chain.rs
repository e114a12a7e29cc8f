//! The way from an effect back through processes, tool call and approval to the prompt.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::analysis::Database;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Chain {
    /// From the program that acted up to the session's first.
    pub steps: Vec<Step>,
    pub call: Option<Call>,
}

/// A program that a process had started.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub seq: u64,
    pub time: Timestamp,
    pub process: u64,
    pub pid: Option<u64>,
    pub argv: Vec<String>,
    /// The file that ran, if `argv` gives it another name.
    pub real_name: Option<String>,
    /// A line that is missing may have started another program in its place.
    pub doubtful: bool,
    /// `agent`, `hook`, `tool` or `other`.
    pub role: String,
    /// Such as `postinstall of tinypad`.
    pub install_script: Option<String>,
    /// The call's command, if this only leads to it.
    pub wraps: Option<String>,
    /// It has words of the agent's own around that command.
    pub is_wrapper: bool,
    /// It is a script or a helper that the agent runs for itself.
    pub is_chore: bool,
}

/// What the agent claimed about a tool call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub seq: u64,
    pub time: Timestamp,
    pub id: String,
    pub number: u64,
    pub tool: String,
    pub summary: String,
    pub decision: String,
    pub approver: String,
    pub basis: String,
    pub decision_seq: Option<u64>,
    pub by_subagent: bool,
    pub subagent_type: Option<String>,
    /// How the effect was tied to the call: by `id`, `command`, `time`, `path` or `host`.
    pub method: Option<String>,
    pub ambiguous: bool,
    pub prompt: Option<Prompt>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub seq: u64,
    pub time: Timestamp,
    pub text: String,
}

/// A row that belongs to one of several effects.
#[derive(Deserialize)]
struct Part<T> {
    effect: usize,
    #[serde(flatten)]
    part: T,
}

impl Chain {
    /// The chain of each effect, which is a `seq` and its process.
    pub fn of(
        database: &Database,
        effects: impl IntoIterator<Item = (u64, Option<u64>)>,
    ) -> Result<Vec<Self>> {
        let effect =
            |(effect, (seq, process))| json!({ "effect": effect, "seq": seq, "process": process });
        let effects: Vec<Value> = effects.into_iter().enumerate().map(effect).collect();
        let mut chains = vec![Self::default(); effects.len()];
        if chains.is_empty() {
            return Ok(chains);
        }
        let effects = json!({ "effects": effects });
        let (steps, causes) = database.both(
            |database| database.all(sql!("answer/steps"), &effects),
            |database| database.all(sql!("answer/causes"), &effects),
        )?;
        for Part { effect, part } in steps {
            chains[effect].steps.push(part);
        }
        for Part { effect, part } in causes {
            chains[effect].call = Some(part);
        }
        Ok(chains)
    }
}
