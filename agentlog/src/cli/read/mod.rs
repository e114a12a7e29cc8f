//! The commands that list, query and follow sessions.

mod query;
mod sessions;
mod tail;
mod tail_all;
mod timeline;
mod watch;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::Global;
use crate::analysis::OneSession;

#[derive(Subcommand)]
pub enum Command {
    /// List the recorded sessions, oldest first
    Sessions(sessions::Args),
    /// Run DuckDB SQL, or a named query, over one session or many
    Query(query::Args),
    /// List what happened in a session, in order
    Timeline(timeline::Args),
    /// Follow a session's events and findings from its start until it ends
    Tail(tail::Args),
    /// Follow a session on the full screen: its prompts, calls and findings, or its raw events
    Watch(OneSession),
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Sessions(args) => sessions::run(global, &args),
            Self::Query(args) => query::run(global, &args),
            Self::Timeline(args) => timeline::run(global, &args),
            Self::Tail(args) => tail::run(global, &args),
            Self::Watch(session) => watch::run(global, &session),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
