//! Starts a recording of a tree that is already running.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use agentlog_agents::Plan;
use agentlog_agents::client::bind_hooks;
use agentlog_ledger::event::session::Command;
use agentlog_ledger::text::{from_bytes, from_os, split_arguments};
use agentlog_recorder::Mounts;
use agentlog_recorder::protocol::Opening;
use agentlog_sys::status::Status;
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, PidfdFlags, geteuid, pidfd_open};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::{Recording, begin, own_path, raise, tree, user};

/// Returns the session's id. The recorder goes on by itself until the tree ends.
pub fn attach(store: &Path, recording: &Recording, pid: u32) -> Result<String> {
    ensure!(geteuid().is_root(), "only root can attach; run `sudo agentlog attach {pid}`");
    let missing = || format!("there is no process {pid}; `ps -e` lists those that are running");
    let process = i32::try_from(pid).ok().and_then(Pid::from_raw).with_context(missing)?;
    let pidfd = pidfd_open(process, PidfdFlags::empty()).ok().with_context(missing)?;
    ensure!(
        pid != 1,
        "every process descends from pid 1, and agentlog does not record whole machines; give \
         the agent's own pid"
    );
    ensure!(
        !tree::descends_from(std::process::id(), process),
        "the recorder would be part of the tree of process {pid}; attach from another terminal"
    );
    let ended = || format!("process {pid} has ended, or belongs to the kernel");
    let read = |name| fs::read(format!("/proc/{pid}/{name}")).with_context(ended);
    let (arguments, environment) = (read("cmdline")?, read("environ")?);
    ensure!(!arguments.is_empty(), ended());
    let arguments = arguments.strip_suffix(b"\0").unwrap_or(&arguments);
    let home = environment.split(|&byte| byte == 0).find_map(|entry| entry.strip_prefix(b"HOME="));
    let user = Status::read(pid).with_context(ended)?.identity;
    let cwd = fs::read_link(format!("/proc/{pid}/cwd")).with_context(ended)?;
    let is_contained = is_contained(pid, &cwd);
    let name = |folder: &[u8]| match is_contained {
        true => Mounts::name_for(pid, folder).map(|it| from_bytes(&it).into()).with_context(ended),
        false => Ok(user::real_home(OsStr::from_bytes(folder))),
    };
    let opening = Opening {
        command: Command {
            argv: arguments.split(|&byte| byte == 0).map(|word| from_bytes(word).into()).collect(),
            cwd: name(cwd.as_os_str().as_bytes())?,
            name: recording.name.clone(),
            attached: true,
            ..Command::default()
        },
        environment: split_arguments(&environment)
            .iter()
            .filter_map(|entry| {
                entry.split_once('=').map(|(name, value)| (name.into(), value.into()))
            })
            .collect(),
        home: home.map(name).transpose()?,
        launcher: from_os(own_path()?),
        passwordless_sudo: !is_contained && raise::sudo_needs_no_password(Some(&user)),
        transcript: false,
        hashes_only: recording.hashes_only,
        is_contained,
        plan: Plan::default(),
    };
    let store = std::path::absolute(store).context("cannot resolve the store's path")?;
    let mut fds = vec![bind_beside(pid).context("cannot listen for the agent's hooks")?.into()];
    if is_contained {
        for name in ["ns/mnt", "root"] {
            fds.push(File::open(format!("/proc/{pid}/{name}")).with_context(ended)?.into());
        }
    }
    begin(&raise::recorder(&store)?, &store, recording, pidfd.as_fd(), opening, fds)
}

/// Whether a process's paths may name other files than they do here. In a mere `chroot` they do
/// not, as the record gives those in full.
fn is_contained(pid: u32, cwd: &Path) -> bool {
    let identity = |path: &Path| fs::metadata(path).map(|it| (it.dev(), it.ino())).ok();
    let differs =
        |link, ours: &Path| identity(format!("/proc/{pid}/{link}").as_ref()) != identity(ours);
    differs("ns/mnt", "/proc/self/ns/mnt".as_ref())
        && (differs("root", "/".as_ref()) || differs("cwd", cwd))
}

/// Listens in the process's own network namespace, so that its hooks need nothing mounted.
fn bind_beside(pid: u32) -> io::Result<UnixListener> {
    let bind = move || {
        let network = File::open(format!("/proc/{pid}/ns/net"))?;
        move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))?;
        bind_hooks(pid)
    };
    std::thread::spawn(bind).join().expect("binding does not panic")
}
