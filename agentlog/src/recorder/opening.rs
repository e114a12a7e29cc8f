//! The lines that say where, as whom and what, sealed before the agent starts.

use std::ffi::CStr;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::path::Path;

use anyhow::{Result, ensure};
use rustix::process::{Pid, WaitOptions, waitpid};

use super::admission::Subject;
use super::channel::{Channel, Frame};
use super::protocol::Opening;
use super::{Context, Lines, exposure, worker};
use crate::event::session::{Host, Recorder, User};
use crate::event::text::{from_bytes, from_os};
use crate::event::{self, Body};
use crate::scrub::Scrubber;
use crate::sys::accounts::Account;
use crate::sys::process::{fork, live_as_child};

/// The first block's lines, on their way from a child with no privilege.
///
/// The host key signs that block, so the keeper writes it. But it holds the command, and root
/// should neither parse nor scrub text that someone else chose.
pub struct Draft {
    child: Pid,
    lines: PipeReader,
}

impl Draft {
    pub fn start(
        subject: &Subject,
        opening: &Frame,
        key: [u8; 32],
        launcher: &Channel,
    ) -> Result<Self> {
        let (lines, mut output) = io::pipe()?;
        let Some(child) = fork()? else {
            drop(lines);
            live_as_child(&[launcher.as_fd()], || {
                let drafted = worker::give_up_root(&subject.identity)
                    .and_then(|()| draft(subject, opening.parse()?, key))
                    .and_then(|lines| Ok(output.write_all(&lines)?));
                drafted.map_or_else(|error| write!(output, "{error:#}").map_or(2, |()| 1), |()| 0)
            })
        };
        Ok(Self { child, lines })
    }

    pub fn finish(mut self) -> Result<Vec<u8>> {
        let mut output = Vec::new();
        self.lines.read_to_end(&mut output)?;
        let status = waitpid(Some(self.child), WaitOptions::empty())?;
        let succeeded = status.is_some_and(|(_, status)| status.exit_status() == Some(0));
        ensure!(succeeded, "cannot open the session: {}", String::from_utf8_lossy(&output));
        Ok(output)
    }
}

fn draft(subject: &Subject, opening: Opening, key: [u8; 32]) -> Result<Vec<u8>> {
    fn line(body: &impl Body) -> Vec<u8> {
        let mut line = Vec::new();
        event::encode(&mut line, 0, None, body);
        line.push(b'\n');
        line
    }
    let mut command = opening.command;
    command.attached = subject.attach;
    command.scrubbed = Scrubber::new(key).argv(&mut command.argv);
    Ok([line(&host()), line(&user(subject, opening.home)), line(&command)].concat())
}

/// Seals what only the worker can tell: its own pid, and the agent's ways to reach it.
pub fn seal_recorder(
    opening: &Opening,
    ring_size: u32,
    store: &Path,
    context: &Context,
    lines: &mut Lines,
) {
    let program = std::env::current_exe().unwrap_or_default();
    let recorder = Recorder {
        pids: vec![std::os::unix::process::parent_id(), std::process::id()],
        store: from_os(store),
        programs: vec![opening.launcher.clone(), from_os(&program)],
        ring_size,
    };
    lines.seal(context.clock.now(), None, &recorder);
    for warning in exposure::warnings(context.user.uid, opening.passwordless_sudo, &program) {
        lines.warn(warning.code, warning.message);
    }
}

pub fn user(subject: &Subject, home: Option<String>) -> User {
    let identity = subject.identity.clone();
    User {
        name: Account::by_uid(identity.uid).map(|account| from_os(account.name)),
        uid: identity.uid,
        gid: identity.gid,
        groups: identity.groups,
        home,
        started_by: subject.started_by,
    }
}

fn host() -> Host {
    let system = rustix::system::uname();
    let field = |field: &CStr| from_bytes(field.to_bytes()).into_owned();
    let boot_id = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    Host {
        name: field(system.nodename()),
        boot_id: boot_id.trim().to_owned(),
        kernel: field(system.release()),
        arch: field(system.machine()),
    }
}
