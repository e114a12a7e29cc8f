//! `agentlog-recorder`, which records one session as two processes.
//!
//! ```text
//! launcher <-> keeper <-> worker <- the kernel's ring, hooks, telemetry
//!  (user)      (root)   (nobody's)  -> the ledger
//! ```
//!
//! The keeper loads the probes, holds the host key and creates files in the store. It never sees
//! an event. The worker, forked before any thread exists, handles everything that the agent can
//! influence, with no privilege. When either ends, so does the other.

mod admission;
pub mod channel;
mod diagnostics;
mod drain;
mod exposure;
mod keeper;
mod lines;
mod link;
mod observer;
mod opening;
pub mod protocol;
mod quota;
mod shelter;
pub mod status;
pub mod transcript;
mod worker;

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, ensure};
use clap::{ArgGroup, CommandFactory, Parser};
use rustix::fs::Mode;
use rustix::process::{geteuid, setsid, umask};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

use self::channel::Channel;
pub use self::diagnostics::keeper_of;
pub use self::lines::Lines;
pub use self::observer::{Clock, Context, Observer};
use self::protocol::Notice;
pub use self::worker::yield_to_the_drain;
use crate::sys::process::{close_inherited_descriptors, fork, peer};

pub const DEFAULT_STORE: &str = "/var/lib/agentlog";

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
    let store = std::env::var_os("AGENTLOG_STORE").map_or(DEFAULT_STORE.into(), PathBuf::from);
    let store = std::path::absolute(store).context("AGENTLOG_STORE is not a path")?;
    let launcher = match &arguments.connect {
        Some(name) => connect(name)?,
        None => UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?).into(),
    };
    let caller = peer(&launcher).context("standard input is not a Unix socket")?;
    if arguments.connect.is_some() && !detach()? {
        return Ok(ExitCode::SUCCESS);
    }
    leave_surroundings()?;
    diagnostics::install();
    keeper::keep(&launcher, caller, &store, arguments.quota).inspect_err(|error| {
        let _ = launcher.send(&Notice::Failed(format!("{error:#}")));
    })
}

fn connect(name: &str) -> Result<Channel> {
    let stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(name)?)
        .context("cannot reach the launcher")?;
    // Otherwise a user of sudo could aim this at someone else's launcher, and be served as them.
    if let Ok(invoker) = std::env::var("SUDO_UID") {
        let is_invokers = invoker == peer(&stream)?.uid.to_string();
        ensure!(is_invokers, "the socket does not belong to the user who ran sudo");
    }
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

/// Reads a size such as `4096`, `64K`, `16MiB` or `10g`, in powers of 1,024.
pub fn parse_size(size: &str) -> Option<u64> {
    let size = size.trim().to_ascii_lowercase();
    let (number, unit) =
        size.split_at(size.find(|c: char| !c.is_ascii_digit()).unwrap_or(size.len()));
    let power = match unit.trim_start() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 1,
        "m" | "mb" | "mib" => 2,
        "g" | "gb" | "gib" => 3,
        "t" | "tb" | "tib" => 4,
        _ => return None,
    };
    number.parse::<u64>().ok()?.checked_mul(1024_u64.pow(power))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let sizes = ["4096", "64K", "16MiB", "10 gb", "", "M", "1.5G", "-1", "99999999999T"];
        let expected = [Some(4096), Some(64 << 10), Some(16 << 20), Some(10 << 30)];
        assert_eq!(sizes.map(parse_size)[..], [&expected[..], &[None; 5]].concat());
    }
}
