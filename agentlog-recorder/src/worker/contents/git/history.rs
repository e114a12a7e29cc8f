//! Finds the commits that a repository's references no longer lead to.

use std::collections::{BinaryHeap, HashSet};

use agentlog_ledger::event::harm::Orphan;
use agentlog_ledger::event::version::Missed;
use agentlog_ledger::text::from_bytes;

use super::objects::{Id, Objects, id};
use super::repository::{Repository, STASH, Tip};

const MAX_COMMITS: usize = 50_000;

/// A commit, or a tag, whose one parent is what it names. They are ordered by time.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Commit {
    time: i64,
    pub tree: Id,
    parents: Vec<Id>,
    /// Stands for its author, date and message, which a rebase or a cherry-pick keeps.
    identity: [u8; 32],
}

impl Commit {
    pub fn read(objects: &Objects, commit: &[u8]) -> Result<Self, Missed> {
        let bytes = objects.read(commit)?;
        let text = String::from_utf8_lossy(&bytes);
        let (header, message) = text.split_once("\n\n").unwrap_or((&text, ""));
        let mut commit = Self { time: i64::MAX, ..Self::default() };
        for (key, value) in header.lines().filter_map(|line| line.split_once(' ')) {
            match key {
                "tree" => commit.tree = id(value).ok_or(Missed::Unreadable)?,
                "parent" | "object" => commit.parents.extend(id(value)),
                "author" => {
                    commit.identity = blake3::hash([value, message].concat().as_bytes()).into()
                }
                "committer" => {
                    let seconds = value.rsplit(' ').nth(1).and_then(|it| it.parse().ok());
                    commit.time = seconds.unwrap_or(0);
                }
                _ => {}
            }
        }
        Ok(commit)
    }
}

/// Those of the `earlier` tips whose work is in none of the present ones.
pub fn orphans(repository: &Repository, earlier: &[Tip]) -> Result<Vec<Orphan>, Missed> {
    let present = repository.tips.iter().map(|tip| &tip.id).chain(&repository.head);
    let present: HashSet<_> = present.collect();
    let moved: Vec<_> = earlier.iter().filter(|tip| !present.contains(&tip.id)).collect();
    if moved.is_empty() {
        return Ok(Vec::new());
    }
    let mut kept = Kept::default();
    present.into_iter().try_for_each(|id| kept.add(&repository.objects, id))?;
    let mut orphans = Vec::new();
    for tip in moved {
        let commits = match kept.count_missing(&repository.objects, tip) {
            Ok(0) => continue,
            Err(Missed::Gone) => None,
            counted => Some(counted?),
        };
        let (path, commit) = (from_bytes(&repository.top).into(), hex::encode(&tip.id));
        orphans.push(Orphan { path, reference: tip.name.clone(), commit, commits });
    }
    Ok(orphans)
}

/// The history that is still referred to, read only as far back as is asked.
#[derive(Default)]
struct Kept {
    /// The ids of its commits and of their trees, and their identities.
    marks: HashSet<Id>,
    /// Commits whose parents have not been read.
    frontier: BinaryHeap<Commit>,
    commits: usize,
}

impl Kept {
    fn add(&mut self, objects: &Objects, id: &Id) -> Result<(), Missed> {
        if !self.marks.insert(id.clone()) {
            return Ok(());
        }
        self.commits =
            Some(self.commits + 1).filter(|it| *it < MAX_COMMITS).ok_or(Missed::Limit)?;
        match Commit::read(objects, id) {
            Ok(commit) => {
                self.marks.extend([commit.tree.clone(), commit.identity.into()]);
                self.frontier.push(commit);
                Ok(())
            }
            // A shallow clone ends so.
            Err(Missed::Gone) => Ok(()),
            Err(reason) => Err(reason),
        }
    }

    fn count_missing(&mut self, objects: &Objects, tip: &Tip) -> Result<u64, Missed> {
        let (mut waiting, mut seen, mut count) = (vec![tip.id.clone()], HashSet::new(), 0);
        while let Some(id) = waiting.pop() {
            let commit = match Commit::read(objects, &id) {
                Err(Missed::Gone) if id != tip.id => continue,
                read => read?,
            };
            while self.frontier.peek().is_some_and(|newest| newest.time >= commit.time) {
                let parents = self.frontier.pop().unwrap_or_default().parents;
                parents.iter().try_for_each(|parent| self.add(objects, parent))?;
            }
            // A squashed branch lives on as its last tree.
            if self.marks.contains(&id) || self.marks.contains(&commit.tree) && tip.name != STASH {
                continue;
            }
            if tip.name == STASH {
                return Ok(1);
            }
            count += u64::from(!self.marks.contains(&commit.identity[..]));
            waiting.extend(commit.parents.into_iter().filter(|it| seen.insert(it.clone())));
        }
        Ok(count)
    }
}
