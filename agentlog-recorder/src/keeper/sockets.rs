//! A session's sockets with a path, which only root can make, for the worker to serve.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::{Path, PathBuf};

use agentlog_ledger::Id;

/// Dropping this removes them.
#[derive(Default)]
pub struct Sockets(Vec<PathBuf>);

impl Sockets {
    /// With an `owner`, only that user and root can connect. A recording goes on without it.
    pub fn bind(&mut self, folder: &str, session: Id, owner: Option<u32>) -> Option<UnixListener> {
        let path = Path::new(folder).join(session.to_string());
        let bind = || {
            fs::create_dir_all(folder)?;
            remove_dead(folder)?;
            let listener = UnixListener::bind(&path)?;
            let mode = if owner.is_some() { 0o600 } else { 0o666 };
            fs::set_permissions(&path, Permissions::from_mode(mode))?;
            chown(&path, owner, None)?;
            listener.set_nonblocking(true)?;
            io::Result::Ok(listener)
        };
        let listener =
            bind().inspect_err(|error| tracing::info!("cannot listen in {folder}: {error}"));
        self.0.push(path);
        listener.ok()
    }
}

impl Drop for Sockets {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| drop(fs::remove_file(path)));
    }
}

/// Removes what killed recorders left. A live stream socket turns a datagram away with another
/// error, and does not hear of it.
fn remove_dead(folder: &str) -> io::Result<()> {
    let probe = UnixDatagram::unbound()?;
    for path in fs::read_dir(folder)?.flatten().map(|entry| entry.path()) {
        if probe.connect(&path).is_err_and(|it| it.kind() == io::ErrorKind::ConnectionRefused) {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
