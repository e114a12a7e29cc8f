//! All of the recorder that runs as root.
//!
//! This file reads the arguments and finds the caller. `admission` decides what that caller may
//! have, and `session` does the rest, in order. Two children are forked, and `children`
//! takes root away from each before any code outside this folder runs in it. `companions` starts
//! the programs that talk to the network, which never have root either.

mod admission;
mod agent_settings;
mod anchor_delivery;
mod anchors;
mod children;
mod companions;
mod contents;
mod diagnostics;
mod probes;
mod quota;
mod self_protection;
mod session;
mod sockets;

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::PathBuf;
use std::process::ExitCode;

use agentlog_ledger::store::DEFAULT_PATH;
use agentlog_sys::accounts::invokers;
use agentlog_sys::channel::Channel;
use agentlog_sys::process::{close_inherited_descriptors, fork, peer};
use anyhow::{Context as _, Result, ensure};
use clap::{ArgGroup, CommandFactory, Parser};
use rustix::fs::Mode;
use rustix::process::{geteuid, setsid, umask};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

pub use self::diagnostics::{install as install_diagnostics, keeper_of};
pub use self::probes::check_kernel_types;
use crate::protocol::Notice;
use crate::size::parse_size;

/// The privileged half of agentlog. `agentlog run` starts it; there is no need to run it by hand.
///
/// The store is $AGENTLOG_STORE, or /var/lib/agentlog.
#[derive(Parser)]
#[command(name = "agentlog-recorder", version, group = ArgGroup::new("way").required(true))]
struct Arguments {
    /// Connect to the launcher on this abstract socket, and detach
    #[arg(long, value_name = "NAME", group = "way")]
    connect: Option<String>,
    /// Serve the connection on standard input, as a systemd socket with Accept=yes passes it
    #[arg(long, group = "way")]
    socket: bool,
    /// The disk space that one user's sessions may take, such as 10G; root has no limit
    #[arg(long, value_name = "SIZE", value_parser = quota_size)]
    quota: Option<u64>,
}

/// For the manual page.
pub fn command() -> clap::Command {
    Arguments::command()
}

/// Runs `agentlog-recorder`.
pub fn main() -> ExitCode {
    close_inherited_descriptors();
    match serve(&Arguments::parse()) {
        Ok(status) => status,
        Err(error) => {
            let _ = writeln!(io::stderr(), "agentlog-recorder: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn serve(arguments: &Arguments) -> Result<ExitCode> {
    ensure!(geteuid().is_root(), "this program needs root; use `agentlog run`, which raises it");
    // Not an argument, because a sudo rule for this program would let its user choose any.
    let store = std::env::var_os("AGENTLOG_STORE").map_or(DEFAULT_PATH.into(), PathBuf::from);
    let store = std::path::absolute(store).context("AGENTLOG_STORE is not a path")?;
    let launcher = match &arguments.connect {
        Some(name) => connect(name)?,
        None => UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?).into(),
    };
    let caller = peer(&launcher).context("standard input is not a Unix socket")?;
    // Otherwise a user of sudo could hand this someone else's socket, and be served as them.
    ensure!(
        invokers().all(|invoker| invoker == Some(caller.uid)),
        "the socket does not belong to the user who ran sudo or doas"
    );
    if arguments.connect.is_some() && !detach()? {
        return Ok(ExitCode::SUCCESS);
    }
    leave_surroundings()?;
    diagnostics::install();
    session::keep(&launcher, caller, &store, arguments.quota).inspect_err(|error| {
        let _ = launcher.send(&Notice::Failed(format!("{error:#}")));
    })
}

fn connect(name: &str) -> Result<Channel> {
    let stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)
        .context("cannot reach the launcher")?;
    Ok(stream.into())
}

/// Forks into a session of its own, and returns true there. The parent then exits, and sudo with
/// it, so neither the terminal's signals nor its keystrokes come this way.
fn detach() -> Result<bool> {
    let (mut detached, until_then) = io::pipe()?;
    let is_child = fork()?.is_none();
    if is_child {
        setsid()?;
    } else {
        drop(until_then);
        detached.read_to_end(&mut Vec::new())?;
    }
    Ok(is_child)
}

/// Lets go of what was inherited. An open pipe would keep its reader waiting for the recorder.
fn leave_surroundings() -> Result<()> {
    umask(Mode::from_raw_mode(0o022));
    std::env::set_current_dir("/")?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null)?;
    dup2_stdout(&null)?;
    Ok(dup2_stderr(&null)?)
}

fn quota_size(size: &str) -> Result<u64, &'static str> {
    parse_size(size).ok_or("give a size such as 10G")
}
