//! Lets the worker have files created in its session's `contents` folder, which is root's.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, ensure};

use super::channel::Channel;

/// Bulk content lives here, where it can be erased while the ledger still verifies.
pub const FOLDER: &str = "contents";

/// The worker's end. It can be used from any thread.
#[derive(Clone)]
pub struct Files(Arc<Mutex<Channel>>);

impl Files {
    pub(super) fn new(keeper: Channel) -> Self {
        Self(Arc::new(Mutex::new(keeper)))
    }

    /// Creates `contents/NAME`, where the name is made of `a-z`, `0-9`, `.`, `_` and `-`.
    pub fn create(&self, name: &str) -> io::Result<File> {
        let keeper = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        keeper.send(&name)?;
        let mut answer = keeper.receive_frame()?.ok_or(io::ErrorKind::BrokenPipe)?;
        answer.parse::<Result<(), String>>()?.map_err(io::Error::other)?;
        Ok(answer.descriptors.pop().ok_or(io::ErrorKind::InvalidData)?.into())
    }
}

/// Answers one request. A worker that has gone is noticed where its reports are read.
pub(super) fn serve(worker: &Channel, session: &Path) {
    let Ok(Some(name)) = worker.receive::<String>() else { return };
    let file = create(session, &name);
    let answer = file.as_ref().map(drop).map_err(|error| format!("{error:#}"));
    let _ = worker.send_with(&answer, file.as_ref().ok().map(AsFd::as_fd).as_slice());
}

fn create(session: &Path, name: &str) -> Result<File> {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-');
    ensure!(name.bytes().all(is_plain) && !name.starts_with('.'), "`{name}` is not a plain name");
    let folder = session.join(FOLDER);
    if !folder.exists() {
        fs::create_dir(&folder)?;
    }
    Ok(File::create_new(folder.join(name))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worker_gets_only_new_files_in_its_own_folder() {
        let session = tempfile::tempdir().unwrap();
        assert!(create(session.path(), "a-1.zst").is_ok());
        for name in ["a-1.zst", "", "..", "../head", "/etc/x", "a/b"] {
            assert!(create(session.path(), name).is_err(), "{name}");
        }
    }
}
