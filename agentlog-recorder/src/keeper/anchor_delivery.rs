//! Hands anchors to the file or the command that root has configured.

use std::io::{Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use agentlog_ledger::store::{AnchorSink, Place, layout};
use anyhow::{Context, Result, bail, ensure};
use rustix::fs::MemfdFlags;
use rustix::process::{Pid, Signal, kill_process_group};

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

fn run(program: &str, arguments: &[String], notes: &str) -> Result<()> {
    // A file and not a pipe, so that a command that never reads cannot block the write.
    let mut input = std::fs::File::from(rustix::fs::memfd_create("anchors", MemfdFlags::CLOEXEC)?);
    input.write_all(notes.as_bytes())?;
    input.rewind()?;
    let mut command = Command::new(program);
    agentlog_sys::signal::unblock_for(&mut command);
    // The recorder's environment and directory came from whoever started the session.
    command.args(arguments).env_clear().env("PATH", PATH).current_dir("/").process_group(0);
    command.stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.spawn().context("cannot start the anchor command")?;
    let deadline = Instant::now() + COMMAND_TIMEOUT;
    while Instant::now() < deadline {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "the anchor command failed ({status})");
            return Ok(());
        }
        thread::sleep(Duration::from_millis(5));
    }
    kill_process_group(Pid::from_child(&child), Signal::KILL)?;
    child.wait()?;
    bail!("the anchor command took over {} seconds", COMMAND_TIMEOUT.as_secs())
}
