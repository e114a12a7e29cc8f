//! What can be checked by looking.

use std::path::Path;

use agentlog_ledger::store::{self, Store};

use super::Status::{self, Failed, Warning};
use crate::launch::raise;
use crate::present;

const LOW_SPACE: u64 = 256 << 20;

type Finding = (Status, String);

/// Distributions bring features back to old versions, so only the trial can fail a kernel.
pub fn kernel() -> Finding {
    (Status::Ok, format!("Linux {}", rustix::system::uname().release().to_string_lossy()))
}

pub fn btf() -> Finding {
    match agentlog_recorder::check_kernel_types() {
        Ok(()) => (Status::Ok, "it has every field that the probes need".into()),
        Err(error) => (Failed, format!("{error:#}")),
    }
}

pub fn privileges() -> Finding {
    if let Err(error) = raise::recorder_path() {
        return (Failed, format!("{error:#}"));
    }
    if rustix::process::geteuid().is_root() {
        (Status::Ok, "running as root; use `run --user` to keep the agent from being root".into())
    } else if raise::sudo_needs_no_password(None) {
        let advice = "require a password, or run the agent as another user";
        (
            Warning,
            format!("doas or sudo needs no password, so an agent can reach the recorder; {advice}"),
        )
    } else if Path::new(raise::SYSTEM_SOCKET).exists() {
        (
            Status::Ok,
            format!("the recorder starts through {}, or else sudo or doas", raise::SYSTEM_SOCKET),
        )
    } else {
        (Status::Ok, "the recorder starts through sudo or doas".into())
    }
}

pub fn store(path: &Path) -> Finding {
    let shown = path.display();
    let path = std::path::absolute(path).unwrap_or_default();
    let existing = path.ancestors().find(|folder| folder.exists()).unwrap_or(&path);
    let advice = "choose a folder that only root can change, with --store";
    if let Err(error) = store::check_place(&path) {
        return (Failed, format!("{error:#}; {advice}"));
    }
    let free = match rustix::fs::statvfs(existing) {
        Ok(disk) => disk.f_bavail * disk.f_frsize,
        Err(error) => return (Failed, format!("cannot examine {shown}: {error}; {advice}")),
    };
    let space = present::bytes(free);
    if free < LOW_SPACE {
        (Warning, format!("{shown} has only {space} free; make room, as with `agentlog prune`"))
    } else if existing == path {
        (Status::Ok, format!("{shown} is root's alone, with {space} free"))
    } else {
        (Status::Ok, format!("{shown} will be made by the first recording; {space} free"))
    }
}

pub fn key(path: &Path) -> Finding {
    let store = Store::open(path);
    if store.id().is_none() {
        return (Status::Ok, "the first recording will make it".into());
    }
    match store.key_fault().map(String::from).or_else(|| store.private_key_fault()) {
        Some(fault) => (Failed, fault),
        None => {
            (Status::Ok, "trusted, and private to root; `agentlog key export` prints it".into())
        }
    }
}
