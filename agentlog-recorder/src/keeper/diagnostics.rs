//! The recorder's own log, `recorder.log` in the session folder. It is removed if it stays empty.
//!
//! The keeper also holds a write lock on it, which only root can take. That is how `stop` finds
//! the keeper, with no pid file to go stale and no socket to guard.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use agentlog_ledger::store::layout;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::process::{Flock, FlockType, Pid, fcntl_getlk};
use tracing::level_filters::LevelFilter;

/// An agent that provokes diagnostics must not fill the disk with them.
const MAX_BYTES: usize = 1 << 20;

/// Sends tracing, and through it the probes' diagnostics, to stderr.
pub fn install() {
    let level = std::env::var("AGENTLOG_LOG").ok().and_then(|level| level.parse().ok());
    tracing_subscriber::fmt()
        .with_max_level(level.unwrap_or(LevelFilter::WARN))
        .with_writer(Mutex::new(Bounded { room: MAX_BYTES }))
        .init();
}

struct Bounded {
    room: usize,
}

impl Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(room) = self.room.checked_sub(bytes.len()) {
            self.room = room;
            // A full disk is reported by the ledger.
            let _ = io::stderr().write_all(bytes);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Log {
    file: File,
    path: PathBuf,
}

impl Log {
    /// Makes `file` this process's stderr, and locks it.
    pub fn adopt(file: File, session: &Path) -> io::Result<Self> {
        rustix::stdio::dup2_stderr(&file)?;
        fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive)?;
        Ok(Self { file, path: session.join(layout::RECORDER_LOG) })
    }

    pub fn remove_if_empty(&self) {
        if self.file.metadata().is_ok_and(|metadata| metadata.len() == 0) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// The keeper of a session, if it is running in this pid namespace or one below it.
pub fn keeper_of(session: &Path) -> io::Result<Option<Pid>> {
    let Some(file) = layout::optional(layout::open_below(session, layout::RECORDER_LOG))? else {
        return Ok(None);
    };
    // Only a write lock conflicts with a read lock, so a reader's lock is never mistaken for it.
    let holder = fcntl_getlk(&file, &Flock::from(FlockType::ReadLock))?;
    Ok(holder.and_then(|lock| lock.pid))
}
