//! Hands anchors to the file or the command that root has configured.

use std::ffi::OsStr;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use agentlog_ledger::store::{AnchorSink, Place, layout};
use agentlog_sys::process::feed;
use anyhow::{Context, Result, ensure};

pub const COMMAND_TIMEOUT: Duration = Duration::from_secs(10);
const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/// An error is sealed where the session's user reads it, so it never quotes the settings.
pub fn deliver(sink: &AnchorSink, notes: &str) -> Result<()> {
    match sink {
        AnchorSink::File(path) => append(path, notes).context("cannot append to the anchor file"),
        AnchorSink::Command { program, arguments } => run(program, arguments, notes),
    }
}

/// One write, so that the notes of several recorders do not mix.
pub fn append(path: &Path, notes: &str) -> Result<()> {
    let mut file = Place::at(path, None)?.append(layout::PUBLIC)?;
    file.write_all(notes.as_bytes())?;
    if file.metadata()?.is_file() {
        file.sync_data()?;
    }
    Ok(())
}

/// The recorder's environment and directory came from whoever started the session.
pub fn bare_command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    agentlog_sys::signal::unblock_for(&mut command);
    command.env_clear().env("PATH", PATH).current_dir("/").process_group(0);
    command
}

fn run(program: &str, arguments: &[String], notes: &str) -> Result<()> {
    let mut command = bare_command(program);
    command.args(arguments);
    let status = feed(command, notes.as_bytes(), COMMAND_TIMEOUT)
        .context("cannot start the anchor command")?
        .with_context(|| {
            format!("the anchor command took over {} seconds", COMMAND_TIMEOUT.as_secs())
        })?;
    ensure!(status.success(), "the anchor command failed ({status})");
    Ok(())
}
