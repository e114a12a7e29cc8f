//! `agentlog key`

use std::io::{self, Read, Write};
use std::process::ExitCode;

use agentlog_ledger::store::{Store, StoreWriter};
use agentlog_patterns::scrub::Scrubber;
use anyhow::{Context, Result, bail, ensure};
use clap::Subcommand;

use crate::cli::Global;

const MAX_SECRET: u64 = 1 << 20;

#[derive(Subcommand)]
pub enum Key {
    /// Print the public keys for `verify --key`, the current one last
    Export,
    /// Sign with a new key from now on; earlier sessions still verify (root only)
    Rotate,
    /// Print the marker that stands for the secret on stdin in a session (root only)
    Fingerprint {
        /// An id or the start of one, a name, or `last`
        #[arg(default_value = "last")]
        session: String,
    },
}

impl Key {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let mut store = Store::open(&global.store);
        match self {
            Self::Export => {
                // So that a new host's key can be handed out before its first session.
                if store.key_fault().is_some() && rustix::process::geteuid().is_root() {
                    StoreWriter::open(&global.store)?;
                    store = Store::open(&global.store);
                }
                if let Some(why) = store.key_fault() {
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
            Self::Fingerprint { session } => {
                let keeper = super::existing_keeper(&store)?;
                for session in super::filed_sessions(&store, &[session])? {
                    let scrubber = Scrubber::new(keeper.session_key(session.id())?);
                    writeln!(io::stdout(), "{}", scrubber.marker(read_secret()?.trim_ascii()))?;
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// From stdin, since every user can see an argument.
fn read_secret() -> Result<Vec<u8>> {
    let mut secret = Vec::new();
    io::stdin().take(MAX_SECRET + 1).read_to_end(&mut secret).context("cannot read stdin")?;
    ensure!(!secret.trim_ascii().is_empty(), "stdin is empty; pipe the secret in");
    ensure!(secret.len() as u64 <= MAX_SECRET, "stdin has over 1 MiB; give one secret alone");
    Ok(secret)
}
