//! Makes sealed blocks durable, away from the thread that seals them.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use zerocopy::IntoBytes;

use super::error::Error;
use super::head::Head;
use super::seal::Mark;

/// A writer's handle for another thread. Call [`Syncer::sync`] about once a second.
#[derive(Clone)]
pub struct Syncer(Arc<Shared>);

struct Shared {
    ledger: File,
    /// Never held across a system call, so a stalled disk cannot hold up the writer here.
    unsynced: Mutex<Option<(Mark, Option<Head>)>>,
    /// Taken away for good by a failure.
    head_file: Mutex<Option<File>>,
}

impl Syncer {
    pub(super) fn new(ledger: File, head_file: File) -> Self {
        let head_file = Mutex::new(Some(head_file));
        Self(Arc::new(Shared { ledger, unsynced: Mutex::new(None), head_file }))
    }

    pub(super) fn ledger(&self) -> &File {
        &self.0.ledger
    }

    /// Notes a block that has been written. A closing block has no head.
    pub(super) fn publish(&self, mark: Mark, head: Option<Head>) {
        *lock(&self.0.unsynced) = Some((mark, head));
    }

    /// Returns the newest block that is now durable, unless nothing was sealed since last time.
    ///
    /// Anchor only what this returns: an anchor for a block that a power cut then takes away
    /// would make an honest crash read as `truncated`.
    pub fn sync(&self) -> Result<Option<Mark>, Error> {
        let mut head_file = lock(&self.0.head_file);
        let file = head_file.as_ref().ok_or(Error::Ended)?;
        let Some((mark, head)) = lock(&self.0.unsynced).take() else { return Ok(None) };
        // After a failed sync the kernel may have dropped the pages, and a second try would
        // report success for data that is gone.
        self.persist(file, head).inspect_err(|_| *head_file = None).map_err(Error::io("sync"))?;
        Ok(Some(mark))
    }

    /// The ledger goes first, so that the head never names a block that is not on the disk.
    fn persist(&self, head_file: &File, head: Option<Head>) -> io::Result<()> {
        self.0.ledger.sync_data()?;
        match head {
            Some(head) => head_file.write_all_at(head.as_bytes(), 0)?,
            // A token left behind would let someone cut off the close and claim a crash.
            None => head_file.set_len(0)?,
        }
        head_file.sync_data()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
