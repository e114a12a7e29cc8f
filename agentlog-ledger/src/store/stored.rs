//! Reads a session's stored contents back, each checked against the hash in its ledger.

use std::io;

use super::session::Session;
use crate::contents::{FOLDER, object, start_index};
use crate::event::version::Missed;
use crate::text::to_bytes;

impl Session {
    /// The content that a line names by this hash.
    pub fn stored(&self, hash: &str) -> Result<Vec<u8>, Missed> {
        object::read_checked(hash, |name| {
            self.side_file(&format!("{FOLDER}/{name}")).map_err(|error| match error.kind() {
                io::ErrorKind::NotFound => Missed::Erased,
                _ => Missed::Damaged,
            })
        })
    }

    /// A file from the copy that was made at the start, if `index` lists it.
    pub fn stored_at_start(&self, index: &str, path: &str) -> Result<Option<Vec<u8>>, Missed> {
        let path = to_bytes(path);
        for pack in start_index::packs(&self.stored(index)?) {
            if let Some((_, place)) = pack.places().find(|(file, _)| file.path == path) {
                let contents = self.stored(pack.name)?;
                return Ok(Some(contents.get(place).ok_or(Missed::Damaged)?.to_vec()));
            }
        }
        Ok(None)
    }
}
