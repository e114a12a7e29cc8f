//! The commands that list, query and follow sessions.

mod query;
mod sessions;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;

use super::Global;

#[derive(Subcommand)]
pub enum Command {
    /// List the recorded sessions, oldest first
    Sessions(sessions::Args),
    /// Run DuckDB SQL, or a named query, over one session or many
    Query(query::Args),
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Sessions(args) => sessions::run(global, &args),
            Self::Query(args) => query::run(global, &args),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
