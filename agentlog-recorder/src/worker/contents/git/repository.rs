//! Finds a repository's folders, and reads its references.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStringExt;
use std::time::Instant;

use agentlog_ledger::event::version::Missed;

use super::objects::{Id, Objects, id};
use crate::worker::contents::disk::{self, as_path, join};

pub const STASH: &str = "refs/stash";
const MAX_NAMES: usize = 20_000;

pub struct Repository {
    /// Of its working tree.
    pub top: Vec<u8>,
    /// Usually `.git`.
    pub folder: Vec<u8>,
    pub objects: Objects,
    /// Absent before the first commit.
    pub head: Option<Id>,
    pub tips: Vec<Tip>,
}

/// What a reference, or an entry of the stash, points to.
#[derive(Clone)]
pub struct Tip {
    pub name: String,
    pub id: Id,
}

impl Tip {
    /// It is where the user's own work is kept.
    pub fn is_own(&self) -> bool {
        self.name == STASH || self.name.starts_with("refs/heads/")
    }
}

impl Repository {
    pub fn open(top: &[u8], deadline: Instant) -> Result<Self, Missed> {
        if Instant::now() > deadline {
            return Err(Missed::Busy);
        }
        // In a submodule or a second working tree, files say where the real folders are.
        let dot_git = join(top, b".git");
        let folder = pointer(&dot_git, top).unwrap_or(dot_git);
        let common = pointer(&join(&folder, b"commondir"), &folder).unwrap_or(folder.clone());
        if disk::stamp(&join(&common, b"reftable")).is_ok() {
            return Err(Missed::Unreadable);
        }
        let mut references = references(&common)?;
        let head = text(&join(&folder, b"HEAD"))?;
        let head = match head.trim().strip_prefix("ref: ") {
            Some(branch) => references.get(branch).cloned(),
            None => Some(id(&head).ok_or(Missed::Unreadable)?),
        };
        let log = text(&join(&common, b"logs/refs/stash")).unwrap_or_default();
        let mut stashes = Vec::from_iter(log.lines().filter_map(|it| id(it.split(' ').nth(1)?)));
        stashes.extend(references.remove(STASH).filter(|last| !stashes.contains(last)));
        let tips = references.into_iter().chain(stashes.into_iter().map(|id| (STASH.into(), id)));

        let own = join(&common, b"objects");
        let borrowed = pointer(&join(&own, b"info/alternates"), &own);
        let objects = Objects::open([own].into_iter().chain(borrowed).collect(), deadline);
        let tips = tips.map(|(name, id)| Tip { name, id }).collect();
        Ok(Self { top: top.into(), folder, objects, head, tips })
    }
}

fn references(common: &[u8]) -> Result<BTreeMap<String, Id>, Missed> {
    let packed = match text(&join(common, b"packed-refs")) {
        Err(Missed::Gone) => String::new(),
        read => read?,
    };
    let packed = packed.lines().filter_map(|line| line.split_once(' '));
    let mut found: BTreeMap<_, _> =
        packed.filter_map(|(hex, name)| Some((name.to_owned(), id(hex)?))).collect();
    let (mut waiting, mut budget) = (vec![b"refs".to_vec()], MAX_NAMES);
    while let Some(name) = waiting.pop() {
        let path = join(common, &name);
        if let Some(id) = text(&path).ok().and_then(|text| id(&text)) {
            found.insert(String::from_utf8_lossy(&name).into(), id);
        }
        for child in disk::names_in(&path) {
            budget = budget.checked_sub(1).ok_or(Missed::Limit)?;
            waiting.push(join(&name, &child));
        }
    }
    Ok(found)
}

/// The folder that the first line of `file` names.
fn pointer(file: &[u8], base: &[u8]) -> Option<Vec<u8>> {
    let text = text(file).ok()?;
    let named = text.lines().next()?.trim_start_matches("gitdir: ");
    Some(as_path(base).join(named).canonicalize().ok()?.into_os_string().into_vec())
}

fn text(path: &[u8]) -> Result<String, Missed> {
    Ok(String::from_utf8_lossy(&disk::read(path, &disk::stamp(path)?)?).into())
}
