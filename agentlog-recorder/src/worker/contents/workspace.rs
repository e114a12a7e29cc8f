//! Follows the files of the workspace from one snapshot to the next.
//!
//! After a tool call it looks only at what the session touched. At the end it looks at everything,
//! as a file can also change through an inherited descriptor or a process outside the tree.

use std::collections::HashSet;
use std::ops::Bound;
use std::time::{Duration, Instant};

use agentlog_ledger::contents::Stamp;
use agentlog_ledger::event::ProcessId;
use agentlog_ledger::event::version::{Content, Missed, Snapshot, Version};
use agentlog_ledger::text::{from_bytes, to_bytes};

use super::baseline::{Baseline, Entries, Entry, State};
use super::disk::{self, join};
use super::git::Git;
use super::rules::Rules;
use super::storage::{Draft, Storage};
use super::touches::{Existed, Touch, Touches};
use super::walk::Walker;

/// How long the start, or any later snapshot, may go on.
pub const PATIENCE: Duration = Duration::from_secs(10);
const MAX_START_WEIGHT: usize = 22 << 20;
/// The rest is for the files that the session creates.
const MAX_WEIGHT: usize = 26 << 20;
const VERSIONS_BUDGET: u64 = 512 << 20;
/// The part of that which only files' first and last versions may use.
const RESERVE: u64 = VERSIONS_BUDGET / 2;

pub struct Workspace<F> {
    root: Vec<u8>,
    walker: Walker,
    pub git: Git,
    files: Files<F>,
}

struct Files<F> {
    entries: Entries,
    weight: usize,
    baseline: Baseline,
    storage: Storage,
    report: F,
    round: Round,
}

/// One snapshot.
#[derive(Default)]
struct Round {
    number: u32,
    /// When the tool call ended. A file that is newer no longer shows what the call left.
    as_of: Option<i64>,
    skipped: u64,
}

impl<F: FnMut(Option<ProcessId>, Version)> Workspace<F> {
    pub fn start(root: Vec<u8>, rules: Rules, mut storage: Storage, report: F) -> (Self, Snapshot) {
        let deadline = Instant::now() + PATIENCE;
        let mut walker = Walker { rules, unlisted: HashSet::new() };
        let (mut entries, mut weight) = (Entries::new(), 0);
        let mut snapshot = Snapshot::default();
        let on_user_mount = disk::stamp(&root).err().filter(|reason| *reason == Missed::UserMount);
        snapshot.missed = on_user_mount.or(walker.rules.is_home().then_some(Missed::NotCopied));
        if snapshot.missed.is_some() {
            walker.unlisted.insert(root.clone());
        } else {
            let unlisted = walker.walk(&root, deadline, |path, stamp| {
                let has_room = weight < MAX_START_WEIGHT;
                if has_room {
                    weight += Entry::weight(path);
                    entries.insert(path.into(), Entry::new(stamp));
                }
                has_room
            });
            snapshot.skipped = unlisted.len() as u64;
            walker.unlisted.extend(unlisted);
        }
        let git = Git::start(&root, &mut entries);
        let (baseline, index) = Baseline::copy(&root, &mut entries, &mut storage, deadline);
        snapshot.files = entries.len() as u64;
        snapshot.index = index.ok().flatten();
        storage.budget = VERSIONS_BUDGET;
        let files = Files { entries, weight, baseline, storage, report, round: Round::default() };
        (Self { root, walker, git, files }, snapshot)
    }

    /// The files that are followed.
    pub fn paths(&self) -> impl Iterator<Item = &[u8]> {
        self.files.entries.keys().map(|path| &**path)
    }

    /// Reports what has changed. `as_of` is when a tool call ended, and absent at the end.
    pub fn snapshot(&mut self, touches: Touches, as_of: Option<i64>) -> Snapshot {
        let deadline = Instant::now() + PATIENCE;
        self.files.round = Round { number: self.files.round.number + 1, as_of, skipped: 0 };
        let mut touched: Vec<_> = touches.paths.into_iter().collect();
        // Where touches overlap, as a moved folder's and its files' do, the latest one counts.
        touched.sort_by_key(|(_, touch)| std::cmp::Reverse(touch.time));
        for (path, touch) in touched {
            if Instant::now() > deadline {
                self.files.round.skipped += 1;
            } else {
                self.look_at(&to_bytes(&path), touch, deadline);
            }
        }
        // Inner folders go first, as their touches say more.
        for (folder, touch) in touches.folders.into_iter().rev() {
            self.look_below(&to_bytes(&folder), Some(touch), deadline);
        }
        if touches.is_partial && !self.walker.unlisted.is_empty() {
            self.files.round.skipped += 1;
        }
        if touches.is_partial || as_of.is_none() {
            self.look_below(&self.root.clone(), None, deadline);
        }
        let (files, skipped) = (self.files.entries.len() as u64, self.files.round.skipped);
        Snapshot { files, skipped, ..Snapshot::default() }
    }

    fn look_at(&mut self, path: &[u8], touch: Touch, deadline: Instant) {
        let is_known = self.files.entries.contains_key(path);
        let found = disk::stamp(path);
        let is_folder = found.is_ok_and(|stamp| stamp.is_folder());
        if is_known || self.walker.rules.admit_file(path) {
            let is_new = self.walker.was_listed(path) || touch.existed == Existed::No;
            let is_gone = found == Err(Missed::Gone) && touch.existed == Existed::Yes;
            if is_known || is_new || is_gone || found.is_ok_and(|it| it.mode().is_some()) {
                self.files.compare(path, found, Some(touch), is_new);
            }
        }
        if touch.is_deep && is_folder {
            self.look_below(path, Some(touch), deadline);
        } else if touch.is_deep {
            self.files.sweep(path, Some(touch), deadline);
        }
    }

    fn look_below(&mut self, folder: &[u8], touch: Option<Touch>, deadline: Instant) {
        if self.walker.was_listed(folder) {
            let left_out = self.walker.walk(folder, deadline, |path, stamp| {
                self.files.compare(path, Ok(stamp), touch, true);
                true
            });
            self.files.round.skipped += left_out.len() as u64;
        }
        self.files.sweep(folder, touch, deadline);
    }
}

impl<F: FnMut(Option<ProcessId>, Version)> Files<F> {
    /// Looks at the known files below `folder` that this snapshot has not come across.
    fn sweep(&mut self, folder: &[u8], touch: Option<Touch>, deadline: Instant) {
        let prefix = join(folder, b"");
        let mut last: Box<[u8]> = prefix.as_slice().into();
        loop {
            let later = self.entries.range::<[u8], _>((Bound::Excluded(&*last), Bound::Unbounded));
            let mut below = later.take_while(|(path, _)| path.starts_with(&prefix));
            let Some((path, _)) = below.find(|(_, it)| it.seen != self.round.number) else {
                return;
            };
            last = path.clone();
            let is_late = Instant::now() > deadline;
            let found = if is_late { Err(Missed::Busy) } else { disk::stamp(&last) };
            self.compare(&last, found, touch, true);
        }
    }

    /// Reports a version if the path has changed. `is_new` says that an unknown path was not there.
    fn compare(
        &mut self,
        path: &[u8],
        found: Result<Stamp, Missed>,
        touch: Option<Touch>,
        is_new: bool,
    ) {
        let stamp = match found {
            Ok(stamp) => Some(stamp).filter(|stamp| stamp.mode().is_some()),
            Err(Missed::Gone) => None,
            Err(_) => return self.round.skipped += 1,
        };
        let mut touched = touch.map(|touch| (touch.time, touch.process));
        if let Some(entry) = self.entries.get_mut(path) {
            if entry.seen == self.round.number {
                return;
            }
            touched = touched.or(entry.touched.as_deref().copied());
            (entry.seen, entry.touched) = (self.round.number, touched.map(Box::new));
            if entry.is_settled && Some(entry.stamp) == stamp {
                return;
            }
        } else if stamp.is_some() && self.weight >= MAX_WEIGHT {
            return self.round.skipped += 1;
        }

        let is_settled = stamp.is_some_and(|stamp| stamp.is_settled());
        let git = self.entries.get(path).and_then(|entry| entry.git);
        let before = match self.entries.remove(path) {
            Some(entry) => {
                self.weight = self.weight.saturating_sub(weight(path, &entry.state));
                Some(self.recall(path, entry))
            }
            None => (!is_new).then(|| Content::from(Missed::NotCopied).into()),
        };
        let after = stamp.map(|stamp| self.read(path, &stamp));
        let is_changed = match (&before, &after) {
            (Some(before), Some(after)) => !is_same(&before.content, &after.content),
            (before, after) => before.is_some() || after.is_some(),
        };
        let is_passing = before.is_some() && self.round.as_of.is_some();
        let before = before.filter(|_| is_changed).map(|draft| self.storage.commit(draft));
        self.storage.reserve = if is_passing { RESERVE } else { 0 };
        let after = after.map(|draft| self.storage.commit(draft));
        self.storage.reserve = 0;

        if let (Some(stamp), Some(content)) = (stamp, after.clone()) {
            // A file that was too quick is read again next time, and one that cannot be is not.
            let is_settled = match content.missed {
                None | Some(Missed::Credential) => is_settled,
                Some(Missed::Limit) => !is_passing,
                Some(reason) => !matches!(reason, Missed::Overtaken | Missed::Gone),
            };
            let (state, seen) = (State::Known(content.into()), self.round.number);
            self.weight += weight(path, &state);
            let (touched, git) = (touched.map(Box::new), git.filter(|_| !is_changed));
            self.entries
                .insert(path.into(), Entry { stamp, state, is_settled, seen, touched, git });
        }
        if is_changed {
            let (touched, process) = touched.unzip();
            let path = from_bytes(path).into_owned();
            (self.report)(process, Version { path, before, after, touched, git });
        }
    }

    fn read(&mut self, path: &[u8], stamp: &Stamp) -> Draft {
        // A file server's clock may run ahead of this one.
        let is_newer = |as_of| (as_of..=disk::now()).contains(&stamp.changed);
        let bytes = match self.round.as_of.is_some_and(is_newer) {
            true => Err(Missed::Overtaken),
            false => disk::read(path, stamp),
        };
        self.storage.draft(path, stamp, bytes.as_deref().map_err(|reason| *reason))
    }

    fn recall(&mut self, path: &[u8], Entry { stamp, state, .. }: Entry) -> Draft {
        let bytes = match state {
            State::Known(content) => return (*content).into(),
            State::Missed(reason) => Err(reason),
            State::Packed { pack, offset } => {
                let bytes = self.baseline.read(&self.storage.folder, pack, offset, stamp.size);
                bytes.ok_or(Missed::StoreFailed)
            }
        };
        self.storage.draft(path, &stamp, bytes)
    }
}

/// Two contents that were both missed may still differ.
fn is_same(one: &Content, other: &Content) -> bool {
    one == other && (one.hash.is_some() || one.fingerprint.is_some())
}

fn weight(path: &[u8], state: &State) -> usize {
    let boxed = if matches!(state, State::Known(_)) { 2 * size_of::<Content>() } else { 0 };
    Entry::weight(path) + boxed
}
