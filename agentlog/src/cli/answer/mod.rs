//! The commands that answer a responder's questions.

mod calls;
mod findings;
mod show;
mod tree;
mod why;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::Global;
use crate::analysis::answer::rules::Folder;
use crate::analysis::{Database, OneSession};
use crate::present::Format;

#[derive(Subcommand)]
pub enum Command {
    /// Sum up a session on one screen
    Show(Question),
    /// List a session's prompts and tool calls with their effects, or open one call
    Calls(calls::Args),
    /// List what deserves a look in a session, the gravest first
    Findings(findings::Args),
    /// Trace an event, a path or a host back to its process, tool call, approval and prompt
    Why(why::Args),
    /// Draw a session's processes, with their exit statuses and effects
    Tree(tree::Args),
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Show(question) => show::run(global, &question)?,
            Self::Calls(args) => calls::run(global, args)?,
            Self::Findings(args) => return findings::run(global, &args),
            Self::Why(args) => why::run(global, &args)?,
            Self::Tree(args) => tree::run(global, &args)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// What each of these commands takes.
#[derive(Args)]
pub struct Question {
    #[command(flatten)]
    session: OneSession,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Also use the rules (*.sql) and silences (silences.toml) in this folder
    #[arg(long, value_name = "DIR")]
    rules: Option<PathBuf>,
}

impl Question {
    fn folder(&self) -> Result<Option<Folder>> {
        self.rules.as_deref().map(Folder::read).transpose()
    }

    fn database(&self, global: &Global) -> Result<Database> {
        let folder = self.folder()?;
        let database = Database::open([self.session.verified(&global.store)?])?;
        if let Some(folder) = folder {
            folder.ensure_untouched(&database)?;
            folder.apply(&database)?;
        }
        Ok(database)
    }
}
