//! `agentlog watch`

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use crate::analysis::OneSession;
use crate::cli::Global;
use crate::present::watch::watch;

pub fn run(global: &Global, session: &OneSession) -> Result<()> {
    let verified = session.verified(&global.store)?;
    ensure!(io::stdout().is_terminal(), "watch needs a terminal; for a pipe, use `agentlog tail`");
    watch(verified)
}
