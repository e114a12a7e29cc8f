//! Compares the workspace's files with what their repository's `HEAD` holds.

use std::collections::{BTreeSet, HashMap};
use std::ops::Bound;

use agentlog_ledger::contents::Stamp;
use agentlog_ledger::event::harm::GitState;
use agentlog_ledger::event::version::Missed;
use sha1::Sha1;
use sha2::{Digest, Sha256};

use super::history::Commit;
use super::index;
use super::objects::{Id, Objects};
use super::repository::Repository;
use crate::worker::contents::baseline::Entries;
use crate::worker::contents::disk::{self, ancestors, join};

/// The top of each working tree.
pub type Tops = BTreeSet<Vec<u8>>;

const MAX_REPOSITORIES: usize = 256;

/// Finds the repositories. A file that lies in none is untracked.
pub fn sort_into_repositories(root: &[u8], entries: &mut Entries) -> Tops {
    let is_top = |folder: &&[u8]| disk::stamp(&join(folder, b".git")).is_ok();
    let mut tops = Tops::from_iter(ancestors(root).find(is_top).map(Vec::from));
    let mut previous = root;
    for path in entries.keys() {
        // In order of name, all that is below one folder comes together.
        let unseen = ancestors(path).skip(1).take_while(|it| !is_within(previous, it));
        tops.extend(unseen.filter(is_top).map(Vec::from));
        previous = path;
    }
    for (path, entry) in entries {
        entry.git = top_of(path, &tops).is_none().then_some(GitState::Untracked);
    }
    tops.into_iter().take(MAX_REPOSITORIES).collect()
}

fn is_within(path: &[u8], folder: &[u8]) -> bool {
    disk::as_path(path).starts_with(disk::as_path(folder))
}

fn top_of<'a>(path: &'a [u8], tops: &Tops) -> Option<&'a [u8]> {
    ancestors(path).find(|folder| tops.contains(*folder))
}

/// Gives a state to each of one repository's files.
pub fn mark(repository: &Repository, tops: &Tops, entries: &mut Entries) -> Result<(), Missed> {
    let Repository { top, folder, objects, head, .. } = repository;
    let tree = head.as_ref().map(|id| Commit::read(objects, id)).transpose()?.map(|it| it.tree);
    let mut committed = Trees { objects, root: tree, open: Vec::new() };

    // The index saves reading the files that have not changed.
    let index = index::read(&join(folder, b"index"), head.as_ref().map_or(20, Vec::len));
    for tracked in index.into_iter().flatten() {
        objects.check_time()?;
        let path = join(top, &tracked.path);
        let Some(entry) = entries.get_mut(&*path) else { continue };
        let is_as_indexed = tracked.vouches_for(&entry.stamp)
            || has_id(&path, &entry.stamp, &tracked.id) == Some(true);
        entry.git = match committed.find(&tracked.path)? {
            Some(id) if is_as_indexed && id == tracked.id => Some(GitState::Committed),
            _ if is_as_indexed => Some(GitState::Staged),
            Some(_) => None,
            None => Some(GitState::Modified),
        };
    }
    let prefix = join(top, b"");
    let later = entries.range_mut::<[u8], _>((Bound::Excluded(&*prefix), Bound::Unbounded));
    for (path, entry) in later.take_while(|(path, _)| path.starts_with(&prefix)) {
        if entry.git.is_none() && top_of(path, tops) == Some(top) {
            objects.check_time()?;
            entry.git = match committed.find(&path[prefix.len()..])? {
                None => Some(GitState::Untracked),
                Some(id) => has_id(path, &entry.stamp, &id)
                    .map(|is_same| if is_same { GitState::Committed } else { GitState::Modified }),
            };
        }
    }
    Ok(())
}

/// Whether a file is the blob `id`, if it can be read.
fn has_id(path: &[u8], stamp: &Stamp, id: &[u8]) -> Option<bool> {
    let is_blob = |content: &[u8]| {
        let object = [format!("blob {}\0", content.len()).as_bytes(), content].concat();
        if id.len() == 20 {
            Sha1::digest(object)[..] == *id
        } else {
            Sha256::digest(object)[..] == *id
        }
    };
    let content = disk::read(path, stamp).ok()?;
    // Git may be set to take carriage returns out.
    let as_text = |text: &str| is_blob(text.replace("\r\n", "\n").as_bytes());
    Some(is_blob(&content) || str::from_utf8(&content).is_ok_and(as_text))
}

/// Looks files up in a commit. Paths that come in order need each tree only once.
struct Trees<'a> {
    objects: &'a Objects,
    root: Option<Id>,
    /// The trees that led to the last path, from the root down.
    open: Vec<(Id, HashMap<Vec<u8>, Id>)>,
}

impl Trees<'_> {
    fn find(&mut self, path: &[u8]) -> Result<Option<Id>, Missed> {
        let mut found = self.root.clone();
        for (depth, name) in path.split_inclusive(|byte| *byte == b'/').enumerate() {
            let Some(tree) = found else { break };
            if self.open.get(depth).is_none_or(|(open, _)| *open != tree) {
                let names = names(&self.objects.read(&tree)?, tree.len());
                self.open.truncate(depth);
                self.open.push((tree, names));
            }
            found = self.open[depth].1.get(name).cloned();
        }
        Ok(found)
    }
}

/// What a tree holds. A folder's name ends with a slash.
fn names(mut tree: &[u8], id_bytes: usize) -> HashMap<Vec<u8>, Id> {
    let next = || {
        let mode = tree.split_off(..=memchr::memchr(b' ', tree)?)?;
        let name = tree.split_off(..memchr::memchr(0, tree)?)?;
        let id = tree.split_off(..=id_bytes)?[1..].to_vec();
        Some((if mode == b"40000 " { join(name, b"") } else { name.to_vec() }, id))
    };
    std::iter::from_fn(next).collect()
}
