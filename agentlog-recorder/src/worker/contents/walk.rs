//! Lists the followed files below a folder.

use std::collections::HashSet;
use std::time::Instant;

use agentlog_ledger::contents::Stamp;
use agentlog_ledger::event::version::Missed;
use rustix::fs::{AtFlags, Dir, statat};
use rustix::io::Errno;

use super::disk::{self, ancestors, join};
use super::rules::{Patterns, Rules};

/// Bounds the memory for folders that wait their turn or were left out.
const MAX_FOLDER_BYTES: usize = 4 << 20;

pub struct Walker {
    pub rules: Rules,
    /// Folders that the start could not list. Nothing can be said of a file found there later.
    pub unlisted: HashSet<Vec<u8>>,
}

impl Walker {
    pub fn was_listed(&self, path: &[u8]) -> bool {
        self.unlisted.is_empty() || !ancestors(path).any(|folder| self.unlisted.contains(folder))
    }

    /// Visits each file, and returns the folders that were not listed in full: those that could not
    /// be read, that held a file for which `visit` returned false, or that came after `deadline`.
    pub fn walk(
        &mut self,
        top: &[u8],
        deadline: Instant,
        mut visit: impl FnMut(&[u8], Stamp) -> bool,
    ) -> Vec<Vec<u8>> {
        let (mut waiting, mut left_out) = (vec![top.to_vec()], Vec::new());
        let mut folder_bytes = weight(top);
        while let Some(folder) = waiting.pop() {
            let mut take = |path: Vec<u8>, stamp: Stamp| {
                if Instant::now() > deadline {
                    return false;
                }
                if !stamp.is_folder() {
                    return visit(&path, stamp);
                }
                let has_room = folder_bytes < MAX_FOLDER_BYTES;
                if has_room {
                    folder_bytes += weight(&path);
                    waiting.push(path);
                }
                has_room
            };
            let patterns = self.rules.enter(&folder).filter(|_| !self.unlisted.contains(&folder));
            if patterns.is_none_or(|patterns| list(&folder, &patterns, &mut take)) {
                folder_bytes -= weight(&folder);
            } else {
                left_out.push(folder);
            }
        }
        left_out
    }
}

fn weight(folder: &[u8]) -> usize {
    folder.len() + 48
}

/// Offers `take` each folder and each followed file. Returns whether it took them all.
fn list(folder: &[u8], patterns: &Patterns, take: &mut impl FnMut(Vec<u8>, Stamp) -> bool) -> bool {
    let opened = match disk::open_folder(folder) {
        Ok(opened) => opened,
        Err(reason) => return reason == Missed::Gone,
    };
    let Ok(mut entries) = Dir::read_from(&opened) else { return false };
    entries.all(|entry| {
        let Ok(entry) = entry else { return false };
        let name = entry.file_name();
        if name == c"." || name == c".." {
            return true;
        }
        let stamp = match statat(&opened, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => Stamp::from(stat),
            Err(errno) => return errno == Errno::NOENT,
        };
        let path = join(folder, name.to_bytes());
        let is_wanted = stamp.is_folder() || stamp.mode().is_some() && patterns.admit_file(&path);
        !is_wanted || take(path, stamp)
    })
}
