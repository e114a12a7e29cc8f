//! `agentlog stop`

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use agentlog_ledger::store::Store;
use agentlog_recorder::keeper_of;
use agentlog_sys::channel::readable;
use anyhow::{Context, Result, ensure};
use clap::Args;
use rustix::process::{PidfdFlags, Signal, geteuid, pidfd_open, pidfd_send_signal};

use crate::cli::Global;

#[derive(Args)]
pub struct Arguments {
    /// An id, a unique prefix, a name, a session folder, or `last`
    session: String,
}

pub fn run(global: &Global, arguments: &Arguments) -> Result<ExitCode> {
    ensure!(geteuid().is_root(), "only root can stop a recording; use sudo");
    let session = Store::open(&global.store).resolve(&arguments.session)?;
    let id = session.id().short();
    let not_live = || format!("session {id} is not being recorded; see `agentlog sessions`");
    ensure!(session.is_live(), not_live());
    let keeper = keeper_of(session.folder())?.with_context(|| {
        format!("the recorder of session {id} is out of sight; stop it from its own pid namespace")
    })?;
    let pidfd = pidfd_open(keeper, PidfdFlags::empty()).with_context(not_live)?;
    // If the lock is still held, the pid was not reused before the pidfd was taken.
    ensure!(keeper_of(session.folder())? == Some(keeper), not_live());
    pidfd_send_signal(&pidfd, Signal::TERM).with_context(not_live)?;
    readable([Some(pidfd.as_fd())], None)?;
    let _ =
        writeln!(io::stderr(), "agentlog: stopped recording {id}; its processes were left alone");
    Ok(ExitCode::SUCCESS)
}
