//! A session's process tree, built from its lines in order.
//!
//! `process_tree.sql` builds the same tree for whole sessions, and a test holds the two together.

use std::collections::{BTreeMap, HashMap};

use crate::event::kernel::Fact;
use crate::event::process::{Adopt, Exec, Fork};
use crate::event::{Payload, ProcessId};

/// A line that changes the tree. An exec that failed is none.
#[derive(Clone, Copy)]
pub enum Step<'a> {
    Adopt(&'a Adopt),
    Fork(&'a Fork),
    Exec(&'a Exec),
    Exit,
}

impl<'a> Step<'a> {
    pub fn of(payload: &'a Payload) -> Option<Self> {
        match payload {
            Payload::Adopt(adopt) => Some(Self::Adopt(adopt)),
            Payload::Fork(fork) => Some(Self::Fork(fork)),
            Payload::Exec(exec) => Self::of_exec(exec),
            Payload::Exit(_) => Some(Self::Exit),
            _ => None,
        }
    }

    pub fn of_fact(fact: &'a Fact) -> Option<Self> {
        match fact {
            Fact::Adopt(adopt) => Some(Self::Adopt(adopt)),
            Fact::Fork(fork) => Some(Self::Fork(fork)),
            Fact::Exec(exec) => Self::of_exec(exec),
            Fact::Exit(_) => Some(Self::Exit),
            _ => None,
        }
    }

    fn of_exec(exec: &'a Exec) -> Option<Self> {
        exec.error.is_none().then_some(Self::Exec(exec))
    }
}

/// What a tree's user keeps about each process.
pub trait Notes: Default {
    /// What a child starts with.
    fn inherited(&self) -> Self;
}

/// One whose fork was lost or withheld has no pid and no parent.
#[derive(Clone, Default)]
pub struct Process<N> {
    pub pid: Option<u32>,
    pub parent: Option<ProcessId>,
    pub notes: N,
}

/// Ended processes stay until they are forgotten, as their descendants may not have ended.
#[derive(Clone, Default)]
pub struct Tree<N> {
    processes: BTreeMap<ProcessId, Process<N>>,
    living: HashMap<u32, ProcessId>,
}

impl<N: Notes> Tree<N> {
    /// Returns the process, for the caller to add to its notes.
    pub fn apply(&mut self, number: ProcessId, step: Step) -> &mut Process<N> {
        match step {
            Step::Adopt(adopt) => self.add(number, adopt.pid, adopt.parent, N::default()),
            Step::Fork(fork) => {
                let notes = self.get(fork.parent).map(|parent| parent.notes.inherited());
                self.add(number, fork.pid, Some(fork.parent), notes.unwrap_or_default());
            }
            Step::Exec(_) => {}
            Step::Exit => {
                // The pid may already be another's.
                let pid = self.get(number).and_then(|process| process.pid);
                if let Some(pid) = pid.filter(|pid| self.living(*pid) == Some(number)) {
                    self.living.remove(&pid);
                }
            }
        }
        self.processes.entry(number).or_default()
    }

    fn add(&mut self, number: ProcessId, pid: u32, parent: Option<ProcessId>, notes: N) {
        self.processes.insert(number, Process { pid: Some(pid), parent, notes });
        self.living.insert(pid, number);
    }

    pub fn get(&self, number: ProcessId) -> Option<&Process<N>> {
        self.processes.get(&number)
    }

    /// The process that has this pid now.
    pub fn living(&self, pid: u32) -> Option<ProcessId> {
        self.living.get(&pid).copied()
    }

    pub fn living_children(&self, parent: ProcessId) -> impl Iterator<Item = ProcessId> {
        let is_child =
            move |it: &ProcessId| self.get(*it).is_some_and(|it| it.parent == Some(parent));
        self.living.values().copied().filter(is_child)
    }

    /// In order of number.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (ProcessId, &Process<N>)> {
        self.processes.iter().map(|(number, process)| (*number, process))
    }

    /// The process itself, its parent, and so on up. It ends even if the lines make a circle.
    pub fn upwards(&self, number: ProcessId) -> impl Iterator<Item = (ProcessId, &Process<N>)> {
        let entry = |number| Some((number, self.get(number)?));
        std::iter::successors(entry(number), move |(_, process)| entry(process.parent?))
            .take(self.processes.len())
    }

    /// Drops a process that has ended.
    pub fn forget(&mut self, number: ProcessId) {
        self.processes.remove(&number);
    }
}
