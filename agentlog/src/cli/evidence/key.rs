//! `agentlog key`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Subcommand;

use crate::cli::Global;
use crate::store::{Keeper, Store};

#[derive(Subcommand)]
pub enum Key {
    /// Print the public keys for `verify --key`, the current one last
    Export,
    /// Sign with a new key from now on; earlier sessions still verify (root only)
    Rotate,
}

impl Key {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let mut store = Store::open(&global.store);
        match self {
            Self::Export => {
                // So that a new host's key can be handed out before its first session.
                if store.distrust().is_some() && rustix::process::geteuid().is_root() {
                    Keeper::open(&global.store)?;
                    store = Store::open(&global.store);
                }
                if let Some(why) = store.distrust() {
                    bail!("{why}; run this as root to create one, or name another --store");
                }
                store.keys().0.iter().try_for_each(|key| writeln!(io::stdout(), "{key}"))?;
            }
            Self::Rotate => {
                let key = super::existing_keeper(&store)?.rotate()?;
                writeln!(io::stdout(), "{key}")?;
                writeln!(
                    io::stderr(),
                    "agentlog: add this key to each file given to `verify --key`"
                )?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
