//! Lines that tell what a session put at risk: git's history, and the data in a database.

use serde::{Deserialize, Serialize};

use super::is_default;
use super::version::{Missed, Moment};

/// What git had of a file when the session began.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GitState {
    /// `HEAD` held the same content.
    Committed,
    /// The index held the same content, and `HEAD` did not.
    Staged,
    /// Git tracked it, and had other content.
    Modified,
    /// Git did not know it, or it lay in no repository.
    Untracked,
}

/// A look at a git repository that holds files of the workspace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    /// The top of its working tree.
    pub path: String,
    pub moment: Moment,
    /// The commit that was checked out, if there was one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub head: Option<String>,
    /// Why the look is not whole.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missed: Option<Missed>,
}

/// A branch or a stash held work at the start that nothing in its repository leads to at the end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Orphan {
    /// The repository's `path`.
    pub path: String,
    /// Such as `refs/heads/main` or `refs/stash`.
    pub reference: String,
    /// What it pointed to at the start.
    pub commit: String,
    /// How many commits were left behind. Absent if git has since removed them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub commits: Option<u64>,
}

/// A file holds a statement that matters, which the line's `process` has a database client run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    pub path: String,
    pub client: String,
    /// `creates`, `removes` or `destroys`.
    pub harm: String,
    /// Its start, scrubbed.
    pub statement: String,
    /// The table or database that it is about.
    #[serde(default, skip_serializing_if = "is_default")]
    pub object: Option<String>,
}
