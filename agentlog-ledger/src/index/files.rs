//! Opens the files from which an index is built, and to which it goes.

use std::fs::File;
use std::io;
use std::path::Path;

use super::FILE_NAME;
use crate::store::layout;

/// What root opens for the indexer, which could open neither itself.
pub struct Files {
    pub ledger: File,
    pub index: File,
}

impl Files {
    pub fn create(session: &Path) -> io::Result<Self> {
        // As with the ledger, the folder decides who can read it.
        let index = layout::create(&session.join(FILE_NAME), layout::PUBLIC)?;
        Ok(Self { ledger: File::open(session.join(layout::LEDGER))?, index })
    }
}
