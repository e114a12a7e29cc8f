//! Checks of a store that need no privilege and change nothing.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;

use super::ownership::{Missing, root_owned};
use super::{Store, layout};

/// Whether the recorder would accept this absolute path, or create a store there.
pub fn check_place(path: &Path) -> Result<()> {
    let existing = path.ancestors().find(|folder| folder.exists()).unwrap_or(path);
    // In a sticky folder, such as /tmp, root can still make one that is its own.
    let is_sticky = |folder: &&Path| folder.metadata().is_ok_and(|it| it.mode() & 0o1000 != 0);
    let decisive = existing.ancestors().find(|folder| *folder == path || !is_sticky(folder));
    root_owned(decisive.unwrap_or(existing), Missing::Refuse).map(drop)
}

impl Store {
    /// What is wrong with the host key's file, and what to do about it.
    pub fn private_key_fault(&self) -> Option<String> {
        let path = self.path().join(layout::HOST_KEY);
        let shown = path.display();
        match path.symlink_metadata() {
            Ok(file) if file.uid() == 0 && file.mode() & 0o077 == 0 => None,
            Ok(_) => Some(format!("others can use {shown}; replace it with `agentlog key rotate`")),
            Err(error) => Some(format!("cannot find {shown}: {error}; restore it from a backup")),
        }
    }
}
