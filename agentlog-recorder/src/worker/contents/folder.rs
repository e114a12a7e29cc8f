//! The session's `contents` folder, which is root's, and so is reached by asking the keeper.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use agentlog_ledger::contents::object;
use agentlog_ledger::event::version::Missed;
use agentlog_sys::channel::Channel;

use crate::link::FileRequest;

/// It can be used from any thread.
#[derive(Clone)]
pub struct Folder(Arc<Mutex<Channel>>);

impl Folder {
    pub fn new(keeper: Channel) -> Self {
        Self(Arc::new(Mutex::new(keeper)))
    }

    /// Creates `contents/NAME`, where the name is made of `a-z`, `0-9`, `.`, `_` and `-`.
    pub fn create(&self, name: &str) -> io::Result<File> {
        self.ask_for_file(&FileRequest::Create(name.into()))
    }

    /// The content of an object.
    pub(super) fn read(&self, name: &str) -> Option<Vec<u8>> {
        let open = |name: &str| self.ask_for_file(&FileRequest::Open(name.into()));
        object::read_checked(name, |name| open(name).map_err(|_| Missed::StoreFailed)).ok()
    }

    /// The start index of this user's newest session in the same workspace.
    pub(super) fn open_earlier(&self, workspace: &[u8]) -> io::Result<File> {
        self.ask_for_file(&FileRequest::OpenEarlier { workspace: name_of(workspace) })
    }

    /// Hard-links an object from the session that [`Self::open_earlier`] found.
    pub(super) fn inherit(&self, name: &str) -> io::Result<()> {
        self.ask(&FileRequest::Inherit(name.into())).map(drop)
    }

    /// Offers a start index to this user's later sessions.
    pub(super) fn publish(&self, workspace: &[u8], index: &str) -> io::Result<()> {
        let workspace = name_of(workspace);
        self.ask(&FileRequest::Publish { workspace, index: index.into() }).map(drop)
    }

    fn ask_for_file(&self, request: &FileRequest) -> io::Result<File> {
        Ok(self.ask(request)?.ok_or(io::ErrorKind::InvalidData)?)
    }

    fn ask(&self, request: &FileRequest) -> io::Result<Option<File>> {
        let keeper = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        keeper.send(request)?;
        let mut answer = keeper.receive_frame()?.ok_or(io::ErrorKind::BrokenPipe)?;
        answer.parse::<Result<(), i32>>()?.map_err(io::Error::from_raw_os_error)?;
        Ok(answer.descriptors.pop().map(File::from))
    }
}

/// The context changes when the rules for what may be stored do, so that no older pack is inherited.
fn name_of(workspace: &[u8]) -> String {
    hex::encode(blake3::derive_key("agentlog 2 workspace", workspace))
}
