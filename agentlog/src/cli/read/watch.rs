//! `agentlog watch`

use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};

use crate::analysis::OneSession;
use crate::cli::{Global, report};
use crate::present::watch::watch;

pub fn run(global: &Global, session: &OneSession) -> Result<()> {
    let verified = session.verified(&global.store)?;
    ensure!(io::stdout().is_terminal(), "watch needs a terminal; for a pipe, use `agentlog tail`");
    let status = watch(verified).inspect_err(report).map_or(1, |()| 0);
    agentlog_sys::process::exit_at_once(status)
}
