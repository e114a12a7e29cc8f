//! Opens files in a session's `contents` folder for the worker.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use agentlog_ledger::contents::{FOLDER, object};
use agentlog_sys::channel::Channel;
use rustix::io::Errno;

use crate::link::FileRequest;

/// Begins the second name of a start index, by which a later session finds it.
const MARKER: &str = "start-";
/// Objects must not be a way to fill the disk that the ledger needs.
const RESERVE_BYTES: u64 = 64 << 20;

/// It takes only plain names from the worker, and reads no content.
pub struct ContentsServer {
    folder: PathBuf,
    /// Whom the agent runs as, according to the kernel.
    uid: u32,
    earlier: Option<PathBuf>,
}

impl ContentsServer {
    pub fn new(session: &Path, uid: u32) -> Self {
        Self { folder: session.join(FOLDER), uid, earlier: None }
    }

    /// Answers one request. A worker that has gone is noticed where its reports are read.
    pub fn serve(&mut self, worker: &Channel) {
        let Ok(Some(request)) = worker.receive() else { return };
        let result = self.answer(request);
        let file = result.as_ref().ok().and_then(Option::as_ref);
        let errno = |error: &io::Error| error.raw_os_error().unwrap_or(libc::EIO);
        let answer = result.as_ref().map(drop).map_err(errno);
        let _ = worker.send_with(&answer, file.map(AsFd::as_fd).as_slice());
    }

    fn answer(&mut self, request: FileRequest) -> io::Result<Option<File>> {
        match request {
            FileRequest::Create(name) => {
                let path = self.place(&name)?;
                if object::is_name(&name) && self.is_nearly_full()? {
                    return Err(Errno::NOSPC.into());
                }
                File::create_new(path).map(Some)
            }
            FileRequest::Open(name) => File::open(self.folder.join(plain(&name)?)).map(Some),
            FileRequest::OpenEarlier { workspace } => {
                let marker = self.newest(&self.marker(&workspace)?).ok_or(Errno::NOENT)?;
                self.earlier = marker.parent().map(Path::to_owned);
                File::open(marker).map(Some)
            }
            FileRequest::Inherit(name) => {
                let earlier = self.earlier.as_ref().filter(|_| object::is_name(&name));
                let source = earlier.ok_or(Errno::NOENT)?.join(&name);
                fs::hard_link(source, self.place(&name)?).map(|()| None)
            }
            FileRequest::Publish { workspace, index } => {
                let marker = self.folder.join(self.marker(&workspace)?);
                fs::hard_link(self.place(&index)?, marker).map(|()| None)
            }
        }
    }

    /// Where a new file goes. The folder is made when it is first needed.
    fn place(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.folder.join(plain(name)?);
        if !self.folder.exists() {
            fs::create_dir(&self.folder)?;
        }
        Ok(path)
    }

    /// Only the keeper makes such a name, so no session can pass for another user's.
    fn marker(&self, workspace: &str) -> io::Result<String> {
        Ok(format!("{MARKER}{}-{}", self.uid, plain(workspace)?))
    }

    fn newest(&self, marker: &str) -> Option<PathBuf> {
        let sessions = self.folder.parent()?.parent()?.read_dir().ok()?.flatten();
        let markers = sessions.map(|session| session.path().join(FOLDER).join(marker));
        let dated = markers.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
        dated.max().map(|(_, path)| path)
    }

    fn is_nearly_full(&self) -> io::Result<bool> {
        let disk = rustix::fs::statvfs(&self.folder)?;
        Ok(disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < RESERVE_BYTES)
    }
}

fn plain(name: &str) -> io::Result<&str> {
    let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_' | b'-');
    let is_reserved = name.is_empty() || name.starts_with('.') || name.starts_with(MARKER);
    if name.bytes().all(is_plain) && !is_reserved { Ok(name) } else { Err(Errno::INVAL.into()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worker_gets_only_new_files_in_its_own_folder() {
        let session = tempfile::tempdir().unwrap();
        let mut server = ContentsServer::new(session.path(), 1);
        let mut create = |name: &str| server.answer(FileRequest::Create(name.into()));
        assert!(create("a-1.zst").is_ok());
        for name in ["a-1.zst", "", "..", "../head", "/etc/x", "a/b", "start-2-w"] {
            assert!(create(name).is_err(), "{name}");
        }
    }

    #[test]
    fn a_session_inherits_only_from_its_own_user() {
        let sessions = tempfile::tempdir().unwrap();
        let [mut first, mut same, mut other] = [("a", 1), ("b", 1), ("c", 2)].map(|(name, uid)| {
            fs::create_dir(sessions.path().join(name)).unwrap();
            ContentsServer::new(&sessions.path().join(name), uid)
        });
        let name = "0".repeat(64);
        first.answer(FileRequest::Create(name.clone())).unwrap();
        first.answer(FileRequest::Publish { workspace: "w".into(), index: name.clone() }).unwrap();
        for (server, may) in [(&mut same, true), (&mut other, false)] {
            assert_eq!(
                server.answer(FileRequest::OpenEarlier { workspace: "w".into() }).is_ok(),
                may
            );
            assert_eq!(server.answer(FileRequest::Inherit(name.clone())).is_ok(), may);
        }
    }
}
