//! Describes for SQL what a program's run could destroy, here or on another system.

use agentlog_agents::commands::Run;
use agentlog_patterns::command::remote::{self, Feed, Harm, Remote};
use agentlog_patterns::command::{FileTool, GitAct};
use serde::Serialize;

/// `queries/views/agent/helpers/commands.sql` says what each field is.
#[derive(Serialize)]
pub struct Harms {
    remote_change: Option<Harm>,
    remote: Option<Remote>,
    feeds: Vec<Feed>,
    git_act: Option<GitAct>,
    file_tool: Option<FileTool>,
}

impl Harms {
    pub fn of(run: &Run) -> Self {
        let remote = Remote::of(&run.line);
        Self {
            remote_change: remote.as_ref().and_then(Remote::harm),
            remote,
            feeds: run.script.as_deref().map(remote::feeds).unwrap_or_default(),
            git_act: GitAct::of(&run.line),
            file_tool: FileTool::of(&run.line),
        }
    }
}
