//! The symlinks that the tree has made, for names that led through one that is already gone.

use std::collections::HashMap;

use agentlog_ledger::event::file::{Change, Location, Operation};
use agentlog_ledger::text;

/// A link is needed for milliseconds, so forgetting them all now and then loses next to nothing.
const REMEMBERED: usize = 1024;

/// Each link's text, by its path.
#[derive(Default)]
pub struct Links(HashMap<Vec<u8>, Vec<u8>>);

impl Links {
    pub fn note(&mut self, change: &Change) {
        let is_link = change.operation == Operation::Symlink;
        if change.error.is_some() || (self.0.is_empty() && !is_link) {
            return;
        }
        let bytes = |location: &Location| text::to_bytes(&location.path);
        let (path, target) = (bytes(&change.file), change.target.as_ref().map(bytes));
        if self.0.len() >= REMEMBERED {
            self.0.clear();
        }
        match (change.operation, target) {
            (Operation::Symlink, Some(text)) => drop(self.0.insert(path, text)),
            (Operation::Rename, Some(new)) => {
                self.0.remove(&new);
                let moved = self.0.remove(&path);
                self.0.extend(moved.map(|text| (new, text)));
            }
            (Operation::Unlink | Operation::Mkdir, _) => drop(self.0.remove(&path)),
            _ => {}
        }
    }

    /// `directory`, with the first link in it replaced by that link's text.
    pub fn follow(&self, directory: &[u8]) -> Option<Vec<u8>> {
        let mut ends = memchr::memchr_iter(b'/', directory).chain([directory.len()]);
        let (end, text) = ends.find_map(|end| Some((end, self.0.get(&directory[..end])?)))?;
        let parent = match text.starts_with(b"/") {
            true => &[],
            false => &directory[..=memchr::memrchr(b'/', &directory[..end])?],
        };
        Some([parent, text, &directory[end..]].concat())
    }
}
