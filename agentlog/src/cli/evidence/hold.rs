//! `agentlog hold`

use std::io::{self, Write};
use std::process::ExitCode;

use agentlog_ledger::store::Store;
use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::cli::Global;
use crate::present::{Format, print_records};

#[derive(Args)]
pub struct Hold {
    /// The sessions to put under a legal hold; with none, list the holds
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
    /// Lift the hold
    #[arg(long, requires = "sessions")]
    release: bool,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Hold {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let store = Store::open(&global.store);
        if self.sessions.is_empty() {
            let holds = store.holds().into_iter();
            let holds =
                holds.map(|(id, since)| json!({"session": id, "since": format!("{since:.0}")}));
            print_records(self.format, &["session", "since"], holds)?;
            return Ok(ExitCode::SUCCESS);
        }
        let keeper = super::existing_keeper(&store)?;
        for session in super::filed_sessions(&store, &self.sessions)? {
            let state = match (keeper.set_hold(session.id(), !self.release)?, self.release) {
                (true, false) => "is now on hold",
                (true, true) => "is no longer on hold",
                (false, false) => "was already on hold",
                (false, true) => "was not on hold",
            };
            let _ = writeln!(io::stderr(), "agentlog: session {} {state}", session.id().short());
        }
        Ok(ExitCode::SUCCESS)
    }
}
