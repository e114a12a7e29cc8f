//! Lines that name versions of files, whose contents are stored beside the ledger.

use serde::{Deserialize, Serialize};

use super::harm::GitState;
use super::{Time, is_default};

/// One look at the workspace. It follows the `version` lines that it gave.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub moment: Moment,
    /// The tool call that had just ended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub call: Option<String>,
    /// How many files are being followed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: u64,
    /// How many files and folders could not be looked at.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skipped: u64,
    /// The object that lists the copy made at the start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub index: Option<String>,
    /// Why there was no look, or no copy.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missed: Option<Missed>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Moment {
    #[default]
    Start,
    ToolCall,
    End,
}

/// A file in the workspace differs from its last version. The line's `process` last touched it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub path: String,
    /// Absent for a new file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub before: Option<Content>,
    /// Absent for a deleted file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Option<Content>,
    /// When the session last opened it for writing, or changed it by name. Absent if it was never
    /// seen to, so that the change may be someone else's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub touched: Option<Time>,
    /// Git's state of `before`, where that is the content at the start and the state is known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub git: Option<GitState>,
}

/// The line's `process` ran this version of a script, and was the first to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub path: String,
    pub content: Content,
    /// The file changed between the run and the reading, so this may not be what ran.
    #[serde(default, skip_serializing_if = "is_default")]
    pub stale: bool,
}

/// The line's `process` was the first to run this version of a program. Its time is that exec's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// In the recorder's view.
    pub path: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sha256: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub missed: Option<Missed>,
}

/// What a file held. It has either a `hash` or a reason in `missed`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Option<Mode>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub size: Option<u64>,
    /// BLAKE3 of `contents/HASH`. That file holds a salt, so erased content cannot be guessed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub hash: Option<String>,
    /// The earlier version from which `contents/HASH` holds only the difference.
    #[serde(default, skip_serializing_if = "is_default")]
    pub base: Option<String>,
    /// Stands for a credential file's content, under the session's key.
    #[serde(default, skip_serializing_if = "is_default")]
    pub fingerprint: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub missed: Option<Missed>,
}

impl From<Missed> for Content {
    fn from(reason: Missed) -> Self {
        Self { missed: Some(reason), ..Self::default() }
    }
}

/// The three kinds of file that a patch can describe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    File,
    Executable,
    /// The content is the link's text.
    Symlink,
}

/// Why a content is not there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missed {
    Credential,
    TooLarge,
    Limit,
    NotCopied,
    Unreadable,
    Gone,
    Overtaken,
    Busy,
    StoreFailed,
    UserMount,
    Contained,
    UnknownFormat,
    NotKept,
    /// This and `Damaged` are found by a reader, and never sealed.
    Erased,
    Damaged,
    /// A reason that a later release added.
    #[serde(other)]
    Other,
}

impl Missed {
    pub fn explain(self) -> &'static str {
        match self {
            Self::Credential => "it holds credentials, so only a fingerprint was kept",
            Self::TooLarge => "it is over the size limit",
            Self::Limit => "the session had reached its limit on stored contents",
            Self::NotCopied => "its folder was not copied at the start",
            Self::Unreadable => "the agent's user could not read it",
            Self::Gone => "it was gone before it could be read",
            Self::Overtaken => "it changed again before it could be read",
            Self::Busy => "the recorder could not keep up",
            Self::StoreFailed => "the store was full or could not be written",
            Self::UserMount => "it is on a FUSE mount, which only the user who mounted it may read",
            Self::Contained => "it is in a container, whose files the recorder does not read",
            Self::UnknownFormat => "its format is unknown, so it may hold a secret",
            Self::NotKept => "the session kept hashes only",
            Self::Erased => "the stored content was erased or left out",
            Self::Damaged => "the stored content does not match its hash in the ledger",
            Self::Other => "it was not stored",
        }
    }
}
