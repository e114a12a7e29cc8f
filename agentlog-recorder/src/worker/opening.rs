//! The lines that say where, as whom and what, sealed before the agent starts.

use std::ffi::CStr;
use std::path::Path;

use agentlog_ledger::event::session::{Host, Recorder, User};
use agentlog_ledger::event::{self, Body};
use agentlog_ledger::text::{from_bytes, from_os};
use agentlog_patterns::scrub::Scrubber;
use agentlog_sys::accounts::Account;
use anyhow::Result;

use super::{Context, Lines, routes_to_root, secrets};
use crate::link::Subject;
use crate::protocol::Opening;

/// The lines of block 0.
pub fn first_lines(subject: &Subject, opening: Opening, key: [u8; 32]) -> Result<Vec<u8>> {
    fn line(body: &impl Body) -> Vec<u8> {
        let mut line = Vec::new();
        event::encode(&mut line, 0, None, body);
        line.push(b'\n');
        line
    }
    let user = user(subject, &opening);
    let mut command = opening.command;
    command.attached = subject.attach;
    command.pid = Some(subject.pid);
    let scrubber = Scrubber::new(key);
    secrets::learn_environment(&opening.environment, &scrubber);
    command.scrubbed = scrubber.argv(&mut command.argv);
    Ok([line(&host()), line(&user), line(&command)].concat())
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
    // What its uid could do on the host says nothing of an agent that is shut in.
    if opening.is_contained {
        return;
    }
    for warning in routes_to_root::warnings(context.user.uid, opening.passwordless_sudo, &program) {
        lines.warn(warning.code, warning.message);
    }
}

pub fn user(subject: &Subject, opening: &Opening) -> User {
    let identity = subject.identity.clone();
    // A container has accounts of its own.
    let account = Account::by_uid(identity.uid).filter(|_| !opening.is_contained);
    User {
        name: account.map(|account| from_os(account.name)),
        uid: identity.uid,
        gid: identity.gid,
        groups: identity.groups,
        home: opening.home.clone(),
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
