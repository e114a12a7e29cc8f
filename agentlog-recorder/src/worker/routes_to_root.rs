//! Finds the ways in which an agent could become root, and so reach the recorder.
//!
//! This runs in the worker, where the kernel answers for the agent's file permissions.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use agentlog_ledger::event::session::Warning;
use rustix::fs::{Access, AtFlags, CWD, accessat};

/// Whoever can write to one of these can start a privileged container.
const CONTAINER_SOCKETS: [&str; 6] = [
    "/run/docker.sock",
    "/var/run/docker.sock",
    "/run/containerd/containerd.sock",
    "/run/podman/podman.sock",
    "/var/lib/incus/unix.socket",
    "/var/snap/lxd/common/lxd/unix.socket",
];

pub fn warnings(uid: u32, passwordless_sudo: bool, recorder: &Path) -> Vec<Warning> {
    let warning = |code: &'static str, cause: &str, advice: &str| Warning {
        code: code.into(),
        message: format!("the agent {cause}, so it could tamper with this record; {advice}"),
    };
    if uid == 0 {
        return vec![warning("agent_is_root", "runs as root", "run it as another with --user")];
    }
    let mut warnings = Vec::new();
    if passwordless_sudo {
        let advice = "run it as a user who cannot";
        warnings.push(warning(
            "passwordless_sudo",
            "can use doas or sudo with no password",
            advice,
        ));
    }
    if let Some(socket) = CONTAINER_SOCKETS.into_iter().find(|socket| can_write(socket.as_ref())) {
        let cause = format!("can become root through {socket}");
        warnings.push(warning("docker_socket", &cause, "run it as a user who cannot"));
    }
    if can_replace(recorder, uid) {
        let cause = format!("can replace {}", recorder.display());
        let advice = "install agentlog where only root can write";
        warnings.push(warning("recorder_writable", &cause, advice));
    }
    warnings
}

/// Whether the file, or a folder on the way to it, is open to change.
fn can_replace(program: &Path, uid: u32) -> bool {
    program.ancestors().any(|path| {
        path.metadata().is_ok_and(|metadata| {
            // In a sticky folder only an entry's owner can replace it, and entries are checked too.
            let is_sticky = metadata.is_dir() && metadata.mode() & libc::S_ISVTX != 0;
            metadata.uid() == uid || (can_write(path) && !is_sticky)
        })
    })
}

fn can_write(path: &Path) -> bool {
    accessat(CWD, path, Access::WRITE_OK, AtFlags::EACCESS).is_ok()
}
