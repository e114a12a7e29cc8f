//! Lets the worker use its session's `contents` folder, which is root's, by asking the keeper.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::{FOLDER, object};
use crate::recorder::channel::Channel;

/// Begins the second name of a start index, by which a later session finds it.
const MARKER: &str = "start-";
/// Objects must not be a way to fill the disk that the ledger needs.
const RESERVE_BYTES: u64 = 64 << 20;

#[derive(Serialize, Deserialize)]
enum Request {
    Create(String),
    Open(String),
    OpenEarlier { workspace: String },
    Inherit(String),
    Publish { workspace: String, index: String },
}

/// The worker's end. It can be used from any thread.
#[derive(Clone)]
pub struct Shelf(Arc<Mutex<Channel>>);

impl Shelf {
    pub fn new(keeper: Channel) -> Self {
        Self(Arc::new(Mutex::new(keeper)))
    }

    /// Creates `contents/NAME`, where the name is made of `a-z`, `0-9`, `.`, `_` and `-`.
    pub fn create(&self, name: &str) -> io::Result<File> {
        self.ask_for_file(&Request::Create(name.into()))
    }

    pub(super) fn open(&self, name: &str) -> io::Result<File> {
        self.ask_for_file(&Request::Open(name.into()))
    }

    /// The start index of this user's newest session in the same workspace.
    pub(super) fn open_earlier(&self, workspace: &[u8]) -> io::Result<File> {
        self.ask_for_file(&Request::OpenEarlier { workspace: blake3::hash(workspace).to_string() })
    }

    /// Hard-links an object from the session that [`Self::open_earlier`] found.
    pub(super) fn inherit(&self, name: &str) -> io::Result<()> {
        self.ask(&Request::Inherit(name.into())).map(drop)
    }

    /// Offers a start index to this user's later sessions.
    pub(super) fn publish(&self, workspace: &[u8], index: &str) -> io::Result<()> {
        let workspace = blake3::hash(workspace).to_string();
        self.ask(&Request::Publish { workspace, index: index.into() }).map(drop)
    }

    fn ask_for_file(&self, request: &Request) -> io::Result<File> {
        Ok(self.ask(request)?.ok_or(io::ErrorKind::InvalidData)?)
    }

    fn ask(&self, request: &Request) -> io::Result<Option<File>> {
        let keeper = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        keeper.send(request)?;
        let mut answer = keeper.receive_frame()?.ok_or(io::ErrorKind::BrokenPipe)?;
        answer.parse::<Result<(), i32>>()?.map_err(io::Error::from_raw_os_error)?;
        Ok(answer.descriptors.pop().map(File::from))
    }
}

/// The keeper's end. It takes only plain names from the worker, and reads no content.
pub struct Shelver {
    folder: PathBuf,
    /// Whom the agent runs as, according to the kernel.
    uid: u32,
    earlier: Option<PathBuf>,
}

impl Shelver {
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

    fn answer(&mut self, request: Request) -> io::Result<Option<File>> {
        match request {
            Request::Create(name) => {
                let path = self.place(&name)?;
                if object::is_name(&name) && self.is_nearly_full()? {
                    return Err(Errno::NOSPC.into());
                }
                File::create_new(path).map(Some)
            }
            Request::Open(name) => File::open(self.folder.join(plain(&name)?)).map(Some),
            Request::OpenEarlier { workspace } => {
                let marker = self.newest(&self.marker(&workspace)?).ok_or(Errno::NOENT)?;
                self.earlier = marker.parent().map(Path::to_owned);
                File::open(marker).map(Some)
            }
            Request::Inherit(name) => {
                let earlier = self.earlier.as_ref().filter(|_| object::is_name(&name));
                let source = earlier.ok_or(Errno::NOENT)?.join(&name);
                fs::hard_link(source, self.place(&name)?).map(|()| None)
            }
            Request::Publish { workspace, index } => {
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
        let mut shelver = Shelver::new(session.path(), 1);
        let mut create = |name: &str| shelver.answer(Request::Create(name.into()));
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
            Shelver::new(&sessions.path().join(name), uid)
        });
        let name = "0".repeat(64);
        first.answer(Request::Create(name.clone())).unwrap();
        first.answer(Request::Publish { workspace: "w".into(), index: name.clone() }).unwrap();
        for (shelver, may) in [(&mut same, true), (&mut other, false)] {
            assert_eq!(shelver.answer(Request::OpenEarlier { workspace: "w".into() }).is_ok(), may);
            assert_eq!(shelver.answer(Request::Inherit(name.clone())).is_ok(), may);
        }
    }
}
