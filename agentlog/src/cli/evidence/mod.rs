//! The commands that check, export and retire evidence.

mod bundle;
mod export;
mod hold;
mod key;
mod prune;
mod verdicts;
mod verify;

use std::process::ExitCode;

use agentlog_ledger::store::{Session, Store, StoreWriter};
use anyhow::{Result, ensure};
use clap::Subcommand;

pub use self::prune::cutoff;
use super::Global;

#[derive(Subcommand)]
pub enum Command {
    /// Check that a record is whole and signed by a trusted key
    Verify(verify::Verify),
    /// Write sessions in a form for other tools, or as a bundle that verifies anywhere
    Export(Box<export::Export>),
    /// Print or replace the host key, or look for a leaked secret
    #[command(subcommand)]
    Key(key::Key),
    /// Remove old sessions, leaving signed tombstones (root only)
    Prune(prune::Prune),
    /// Keep sessions from being pruned (root only), or list those that are kept
    Hold(hold::Hold),
}

impl Command {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        match self {
            Self::Verify(command) => command.run(global),
            Self::Export(command) => command.run(global),
            Self::Key(command) => command.run(global),
            Self::Prune(command) => command.run(global),
            Self::Hold(command) => command.run(global),
        }
    }
}

/// Root's side of a store, for the commands that would have no use for a new one.
fn existing_keeper(store: &Store) -> Result<StoreWriter> {
    let path = store.path();
    ensure!(path.is_dir(), "there is no store at {}; name one with --store", path.display());
    StoreWriter::open(path)
}

/// Resolves `SESSION` arguments that must mean the store's own sessions, each of them once.
fn filed_sessions(store: &Store, wanted: &[String]) -> Result<Vec<Session>> {
    let mut sessions: Vec<Session> = Vec::new();
    for wanted in wanted {
        let session = store.resolve(wanted)?;
        ensure!(session.is_filed(), "{wanted} is not in the store; give a session's id or name");
        if sessions.iter().all(|other| other.id() != session.id()) {
            sessions.push(session);
        }
    }
    Ok(sessions)
}
