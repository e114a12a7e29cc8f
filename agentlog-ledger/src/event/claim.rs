//! What agents say about themselves. These are claims, unlike the kernel's events.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::authority::Rule;
use super::{ProcessId, Time, Word, is_default};

/// Where the recorder listens for claims, and whom it expects to hear from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Intake {
    #[serde(default, skip_serializing_if = "is_default")]
    pub agent: Option<Word>,
    /// The channels that the agent was set up to report on.
    #[serde(default, skip_serializing_if = "is_default")]
    pub wired: Vec<Channel>,
    /// The abstract Unix socket of `hook` and `grant`, as `@name`.
    pub socket: String,
    /// The OTLP receiver's port on 127.0.0.1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub port: Option<u16>,
    /// There was no terminal at which a person could have answered.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headless: bool,
}

/// Messages since the last such line that were not sealed: `oversized`, `malformed` or `flood`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Discarded {
    pub counts: BTreeMap<Word, u64>,
}

/// The line's `process` is the sender, when that is in the session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub agent: Word,
    pub channel: Channel,
    #[serde(flatten)]
    pub sender: Sender,
    /// The agent's own id for the conversation, which a resumed one keeps.
    #[serde(skip_serializing_if = "is_default")]
    pub conversation: Option<String>,
    /// When the agent says that it happened. Telemetry arrives late, in batches.
    #[serde(skip_serializing_if = "is_default")]
    pub at: Option<Time>,
    /// Which one it is, is the line's kind.
    #[serde(flatten, skip_deserializing)]
    pub statement: Statement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Hook,
    Otlp,
    /// The Agent Client Protocol, as the launcher saw it pass between an editor and the agent.
    Acp,
    Grant,
}

/// Who sent a claim, according to the kernel.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sender {
    #[serde(skip_serializing_if = "is_default")]
    pub sender_pid: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub sender_uid: Option<u32>,
    /// The process that the sender spoke for: the one that ran the hook.
    #[serde(skip_serializing_if = "is_default")]
    pub reporter: Option<ProcessId>,
    /// A flagged claim is kept as evidence, and grants and explains nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub flag: Option<Flag>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flag {
    InsideToolCall,
    OutsideSession,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Statement {
    Notice(Notice),
    Prompt(Prompt),
    Call(Call),
    Ask(Ask),
    Decision(Decision),
    Result(CallResult),
    Grant(Grant),
}

impl Default for Statement {
    fn default() -> Self {
        Self::Notice(Notice::default())
    }
}

/// Scrubbed and bounded text, with the size and keyed fingerprint of the original.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Excerpt {
    pub text: String,
    pub size: u64,
    pub fingerprint: String,
    #[serde(skip_serializing_if = "is_default")]
    pub cut: bool,
    /// The fingerprints of the secrets anywhere in the original.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secrets: Vec<String>,
    /// All of it, scrubbed, on its way to be stored beside the ledger. It is absent if it is of
    /// a credential file.
    #[serde(skip)]
    pub whole: Option<Arc<str>>,
}

impl Excerpt {
    /// Leaves only what stands for the text.
    pub fn withhold(&mut self) {
        (self.text, self.cut, self.whole) = (String::new(), true, None);
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notice {
    /// `start`, `end`, `turn_end`, `subagent_start`, `subagent_end`, `task_end`, `settings` or
    /// `instructions`.
    /// `editor_read`, `editor_write` and `editor_run` are work that the agent left to its editor.
    pub event: Word,
    /// The source of a start, such as `resume`, the reason for an end, or the file concerned.
    #[serde(skip_serializing_if = "is_default")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prompt {
    pub prompt: Excerpt,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    /// The agent's id for the call. The recorder numbers the calls of an agent that has none.
    pub call: String,
    pub tool: String,
    #[serde(skip_serializing_if = "is_default")]
    pub server: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub subagent: Option<String>,
    /// The kind of subagent, such as `general-purpose`.
    #[serde(skip_serializing_if = "is_default")]
    pub subagent_type: Option<String>,
    /// JSON.
    pub input: Excerpt,
    /// What the input names, by which effects are joined to the call.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub paths: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub host: Option<String>,
    /// The tool changes its `paths`.
    #[serde(skip_serializing_if = "is_default")]
    pub writes: bool,
    /// The call was reported only once it was over, so its start is an estimate.
    #[serde(skip_serializing_if = "is_default")]
    pub late: bool,
}

/// The call that a later statement is about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    #[serde(skip_serializing_if = "is_default")]
    pub call: Option<String>,
    /// The statement had no id, and fits several identical calls. `call` is the oldest.
    #[serde(skip_serializing_if = "is_default")]
    pub ambiguous: bool,
}

/// The agent is about to ask for permission.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ask {
    #[serde(flatten)]
    pub about: About,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
    /// No person could have answered.
    #[serde(skip_serializing_if = "is_default")]
    pub headless: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Decision {
    #[serde(flatten)]
    pub about: About,
    pub decision: Verdict,
    pub approver: Approver,
    pub basis: Basis,
    /// The agent's own words for the decision and its source.
    pub raw: String,
    /// The approval also covers later calls.
    #[serde(skip_serializing_if = "is_default")]
    pub lasting: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Allowed,
    Refused,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Approver {
    User,
    Rule,
    Mode,
    Hook,
    Automatic,
    #[default]
    Unknown,
}

/// How `approver` is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Reported,
    Inferred,
    #[default]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CallResult {
    #[serde(flatten)]
    pub about: About,
    #[serde(skip_serializing_if = "is_default")]
    pub output: Option<Excerpt>,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: bool,
    /// The input that ran, where something rewrote it after the call was reported.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Option<Excerpt>,
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
}

/// Authority given or taken away during the session. A new mode revokes the one before it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    #[serde(skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    #[serde(skip_serializing_if = "is_default")]
    pub revoked: Vec<Rule>,
    pub approver: Approver,
    /// How long it holds.
    #[serde(skip_serializing_if = "is_default")]
    pub seconds: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub reason: Option<String>,
}
