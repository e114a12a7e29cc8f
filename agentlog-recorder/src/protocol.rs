//! What the launcher and the recorder say to each other.
//!
//! The launcher sends a [`Request`] with a pidfd of the process to record, then an [`Opening`].
//! The recorder answers with [`Notice`]s. It trusts the launcher no more than the agent: who is
//! asking, and whom the process runs as, it learns from the kernel.

use std::path::PathBuf;

use agentlog_agents::Plan;
use agentlog_ledger::Id;
use agentlog_ledger::event::session::{Command, Survivor};
use agentlog_ledger::store::AlertSink;
use serde::{Deserialize, Serialize};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

pub const QUOTA_EXCEEDED: &str =
    "this user's sessions have filled their disk quota; ask root to run `agentlog prune`";

/// The little that the recorder reads while it is root.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request {
    pub version: String,
    /// The store that the caller expects. It is compared with the recorder's own, never opened.
    pub store: String,
    /// Record a running tree, not a held process.
    pub attach: bool,
    pub ring_size: Option<u32>,
    pub max_processes: Option<u32>,
    /// Who typed `sudo agentlog`. Believed only of a caller that is root.
    pub invoker: Option<u32>,
}

/// What only the worker reads. With it come the agents' listeners, and last the [`Feed`].
#[derive(Serialize, Deserialize)]
pub struct Opening {
    pub command: Command,
    /// The names and values of the command's variables. Their secrets are learnt, and none is kept.
    #[serde(default)]
    pub environment: Vec<(String, String)>,
    pub home: Option<String>,
    /// The path of `agentlog`.
    pub launcher: String,
    pub passwordless_sudo: bool,
    pub transcript: bool,
    #[serde(default)]
    pub hashes_only: bool,
    /// The tree has files of its own, as in a container. Its mount namespace and its root come last of all.
    #[serde(default)]
    pub is_contained: bool,
    pub plan: Plan,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Notice {
    /// The opening lines are on disk, so the agent may start.
    Recording {
        session: String,
    },
    Warning(String),
    /// The first process has ended and `count` others go on, of which `first` names a few.
    Survivors {
        count: usize,
        first: Vec<Survivor>,
    },
    /// The whole tree has ended, and the ledger is closed.
    Complete,
    /// Root ended the recording.
    Stopped,
    Failed(String),
}

/// The keeper's first message to `agentlog companion`, which does what takes DuckDB or TLS.
///
/// Both standard input and standard output are channels. On the second, the companion sends each
/// `Warning` that should be sealed.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    /// If a sink is the desktop, a socket comes along. It takes a title and a body, a line each, and
    /// answers with a line that holds an exit status.
    Alerts {
        store: PathBuf,
        session: Id,
        sinks: Vec<AlertSink>,
        /// The agent is root, so no file needs keeping from it, and the store may be root's alone.
        is_roots: bool,
    },
    /// The file for the tokens comes along. Each later message is the text of an anchor.
    Timestamps { authority: String },
}

/// The agent's output, sent for a transcript over a channel of its own.
pub enum Feed<'a> {
    Output { is_stderr: bool, bytes: &'a [u8] },
    Size { columns: u16, rows: u16 },
}

impl<'a> Feed<'a> {
    pub fn encode(&self) -> Vec<u8> {
        match *self {
            Self::Output { is_stderr, bytes } => [&[u8::from(is_stderr)], bytes].concat(),
            Self::Size { columns, rows } => {
                [&[2][..], &columns.to_le_bytes(), &rows.to_le_bytes()].concat()
            }
        }
    }

    pub fn decode(message: &'a [u8]) -> Option<Self> {
        match *message {
            [stream @ (0 | 1), ref bytes @ ..] => {
                Some(Self::Output { is_stderr: stream == 1, bytes })
            }
            [2, a, b, c, d] => Some(Self::Size {
                columns: u16::from_le_bytes([a, b]),
                rows: u16::from_le_bytes([c, d]),
            }),
            _ => None,
        }
    }
}
