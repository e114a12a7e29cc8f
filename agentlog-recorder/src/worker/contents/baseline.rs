//! Copies the workspace at the start, sharing what it can with the user's last session there.
//!
//! Files are stored in packs, as a hard link for each file would be too slow. A pack is inherited
//! only if every file in it is unchanged. So a session holds nothing that it did not see itself,
//! and erasing one leaves nothing of its own in another.

use std::collections::BTreeMap;
use std::mem;
use std::time::Instant;

use agentlog_agents::sensitive::may_hold_credentials;
use agentlog_ledger::contents::Stamp;
use agentlog_ledger::contents::object;
use agentlog_ledger::contents::start_index::{self, PACK_FILES, Pack, Packed};
use agentlog_ledger::event::harm::GitState;
use agentlog_ledger::event::version::{Content, Missed};
use agentlog_ledger::event::{ProcessId, Time};

use super::disk::{self};
use super::folder::Folder;
use super::storage::Storage;

const PACK_BYTES: usize = 1 << 20;
const MAX_COPY_BYTES: u64 = 512 << 20;

pub type Entries = BTreeMap<Box<[u8]>, Entry>;

/// The last known version of a followed file.
pub struct Entry {
    pub stamp: Stamp,
    pub state: State,
    /// The same stamp means the same content.
    pub is_settled: bool,
    /// The number of the last snapshot that looked at it.
    pub seen: u32,
    /// The session's last touch. The file may stay open, and change long after it.
    pub touched: Option<Box<(Time, ProcessId)>>,
    /// Git's state of it, while it has the content that it had at the start.
    pub git: Option<GitState>,
}

pub enum State {
    Packed { pack: u32, offset: u32 },
    Missed(Missed),
    Known(Box<Content>),
}

impl Entry {
    pub fn new(stamp: Stamp) -> Self {
        let (state, is_settled) = (State::Missed(Missed::Limit), true);
        Self { stamp, state, is_settled, seen: 0, touched: None, git: None }
    }

    /// About how much memory an entry takes, in a tree whose nodes are partly empty.
    pub fn weight(path: &[u8]) -> usize {
        path.len() + 2 * size_of::<(Box<[u8]>, Self)>()
    }
}

/// The packs of this session.
#[derive(Default)]
pub struct Baseline {
    packs: Vec<String>,
    /// Changed files come in order of name, so the next is often in the same pack.
    open: Option<(u32, Vec<u8>)>,
}

impl Baseline {
    /// Copies as many of `entries` as the limits allow, and names the index of those, if any.
    pub fn copy(
        root: &[u8],
        entries: &mut Entries,
        storage: &mut Storage,
        deadline: Instant,
    ) -> (Self, Result<Option<String>, Missed>) {
        for (path, entry) in entries.iter() {
            let name = String::from_utf8_lossy(path);
            if may_hold_credentials(&name)
                && Instant::now() < deadline
                && let Ok(bytes) = disk::read(path, &entry.stamp)
            {
                storage.learn(&name, &bytes);
            }
        }
        let mut copier = Copier { storage, packs: Vec::new(), index: Vec::new(), bytes: 0 };
        let earlier = copier.storage.folder.open_earlier(root).ok().and_then(object::read);
        for pack in start_index::packs(&earlier.unwrap_or_default()) {
            copier.inherit(&pack, entries);
        }
        copier.copy_the_rest(entries, deadline);

        let Copier { storage, packs, index, .. } = copier;
        let name = (!packs.is_empty()).then(|| storage.store(&index)).transpose();
        if let Ok(Some(name)) = &name {
            // Without this, the next session only starts more slowly.
            let _ = storage.folder.publish(root, name);
        }
        (Self { packs, open: None }, name)
    }

    pub fn read(&mut self, folder: &Folder, pack: u32, offset: u32, size: u64) -> Option<&[u8]> {
        if self.open.as_ref().is_none_or(|(open, _)| *open != pack) {
            let name = &self.packs[pack as usize];
            self.open = Some((pack, folder.read(name)?));
        }
        self.open.as_ref()?.1.get(offset as usize..)?.get(..size as usize)
    }
}

struct Copier<'a> {
    storage: &'a mut Storage,
    packs: Vec<String>,
    index: Vec<u8>,
    bytes: u64,
}

impl Copier<'_> {
    fn inherit(&mut self, pack: &Pack, entries: &mut Entries) {
        let is_unchanged = |file: &Packed| {
            file.is_settled && entries.get(&*file.path).is_some_and(|it| it.stamp == file.stamp)
        };
        if !pack.files.iter().all(is_unchanged) || self.storage.folder.inherit(pack.name).is_err() {
            return;
        }
        for (file, place) in pack.places() {
            if let Some(entry) = entries.get_mut(&*file.path) {
                entry.state = self.place(place.start);
            }
            self.bytes += file.stamp.size;
        }
        self.add(pack);
    }

    fn copy_the_rest(&mut self, entries: &mut Entries, deadline: Instant) {
        let (mut files, mut contents) = (Vec::new(), Vec::new());
        for (path, entry) in entries {
            let is_over = self.bytes >= MAX_COPY_BYTES || Instant::now() > deadline;
            if is_over || matches!(entry.state, State::Packed { .. }) {
                continue;
            }
            let is_settled = entry.stamp.is_settled();
            let bytes = match disk::read(path, &entry.stamp) {
                Ok(bytes) => bytes,
                Err(reason) => {
                    entry.state = State::Missed(reason);
                    continue;
                }
            };
            entry.is_settled = is_settled;
            if let Some(content) = self.storage.as_credential(path, &entry.stamp, &bytes) {
                entry.state = State::Known(content.into());
                continue;
            }
            // Some file systems misstate the size of a link.
            if bytes.len() as u64 != entry.stamp.size {
                entry.state = State::Missed(Missed::Unreadable);
                continue;
            }
            entry.state = self.place(contents.len());
            self.bytes += entry.stamp.size;
            contents.extend(bytes);
            files.push((&**path, entry));
            if files.len() >= PACK_FILES || contents.len() >= PACK_BYTES {
                self.store(mem::take(&mut files), &mem::take(&mut contents));
            }
        }
        if !files.is_empty() {
            self.store(files, &contents);
        }
    }

    /// A place in the pack that is added next.
    fn place(&self, offset: usize) -> State {
        State::Packed { pack: self.packs.len() as u32, offset: offset as u32 }
    }

    fn store(&mut self, files: Vec<(&[u8], &mut Entry)>, contents: &[u8]) {
        match self.storage.store(contents) {
            Ok(name) => {
                let files = files.into_iter().map(|(path, entry)| Packed {
                    path: path.into(),
                    stamp: entry.stamp,
                    is_settled: entry.is_settled,
                });
                self.add(&Pack { name: &name, files: files.collect() });
            }
            Err(reason) => files.into_iter().for_each(|it| it.1.state = State::Missed(reason)),
        }
    }

    fn add(&mut self, pack: &Pack) {
        start_index::append(&mut self.index, pack);
        self.packs.push(pack.name.to_owned());
    }
}
