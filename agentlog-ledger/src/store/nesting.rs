//! Finds the sessions that were started from inside another, which an agent can do.
//!
//! A session is inner if its first process was alive in another's tree when it began. The kernel
//! gives both pids and follows descent, so no directory, name, daemon or route to root hides that.

use std::collections::HashMap;
use std::time::SystemTime;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::log::Act;
use super::reader::Store;
use super::session::Session;
use super::verified::{Cursor, Verified};
use crate::event::net::Connection;
use crate::event::session::Lost;
use crate::event::{ProcessId, Time};
use crate::format::{Id, kind_of};

/// Two sessions' times are compared through the wall clock, which is read once for each.
const SLACK: Time = 1_000_000_000;

/// How a session is tied to one that was running when it began, from the weakest tie.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Tie {
    /// It is outside that one's tree, but that one had handed work to a service.
    HandedOff,
    /// The ledgers cannot tell, which an agent can bring about by a flood of processes.
    Unknown,
    Inside,
}

/// Reads a ledger only if another session began while it was open, and then only once.
pub struct Nesting<'a> {
    /// Oldest first.
    sessions: &'a [Session],
    /// For each closed session, the counter of the last one that began before its close.
    open_until: HashMap<Id, u64>,
    ties: HashMap<Id, Vec<(Id, Tie)>>,
}

impl<'a> Nesting<'a> {
    pub fn new(store: &Store, sessions: &'a [Session]) -> Self {
        let (mut open_until, mut newest) = (HashMap::new(), 0);
        for act in store.log().acts() {
            match *act {
                Act::Start { counter, .. } => newest = counter,
                Act::Close { session, .. } => drop(open_until.insert(session, newest)),
                _ => {}
            }
        }
        Self { sessions, open_until, ties: HashMap::new() }
    }

    /// The outermost of the sessions to which this one is most closely tied.
    pub fn outer_of(&mut self, inner: Id) -> Option<(Id, Tie)> {
        let inner = self.sessions.iter().find(|session| session.id() == inner)?;
        let mut closest = None;
        for outer in self.sessions {
            if !self.overlaps(outer, inner) {
                continue;
            }
            match self.inside(outer).iter().find(|(id, _)| *id == inner.id()) {
                Some((_, Tie::Inside)) => return Some((outer.id(), Tie::Inside)),
                Some(&(_, tie)) if closest.is_none_or(|(_, closest)| tie > closest) => {
                    closest = Some((outer.id(), tie))
                }
                _ => {}
            }
        }
        closest
    }

    pub fn is_inner(&mut self, session: Id) -> bool {
        self.outer_of(session).is_some_and(|(_, tie)| tie > Tie::HandedOff)
    }

    /// The sessions that are tied to this one.
    pub fn inside(&mut self, outer: &Session) -> &[(Id, Tie)] {
        if !self.ties.contains_key(&outer.id()) {
            let later: Vec<_> =
                self.sessions.iter().filter(|it| self.overlaps(outer, it)).collect();
            self.ties.insert(outer.id(), ties(outer, &later));
        }
        &self.ties[&outer.id()]
    }

    fn overlaps(&self, outer: &Session, inner: &Session) -> bool {
        let (Some(first), Some(second)) = (outer.header(), inner.header()) else { return false };
        let boot = |it: &'_ Session| it.intro().host.as_ref().map(|host| host.boot_id.clone());
        let was_open = || match self.open_until.get(&outer.id()) {
            Some(newest) => second.counter <= *newest,
            None => {
                let written =
                    outer.ledger().ok().and_then(|it| it.metadata().ok()?.modified().ok());
                outer.is_live() || written >= Some(SystemTime::from(second.started))
            }
        };
        // Only root can attach, and it then means that very session.
        let is_run = inner.intro().command.as_ref().is_none_or(|command| !command.attached);
        first.counter < second.counter && is_run && was_open() && boot(outer) == boot(inner)
    }
}

fn ties(outer: &Session, later: &[&Session]) -> Vec<(Id, Tie)> {
    let Some(origin) = outer.header().filter(|_| !later.is_empty()).map(|it| it.started) else {
        return Vec::new();
    };
    let pids: Vec<_> = later.iter().map(|session| first_pid(session)).collect();
    let tree = Tree::read(outer, &pids);
    let tie = |(inner, pid): (&&Session, Option<u32>)| {
        let began = inner.header()?.started.duration_since(origin).as_nanos();
        Some((inner.id(), tree.tie(pid, began.try_into().ok().filter(|began| *began > 0)?)?))
    };
    later.iter().zip(pids).filter_map(tie).collect()
}

fn first_pid(session: &Session) -> Option<u32> {
    let adopted = || {
        let mut blocks = read(session)?.map_while(Result::ok);
        blocks.find_map(|lines| parse::<Line>(lines.of_kind("adopt").next()?)?.pid)
    };
    session.intro().command.as_ref()?.pid.or_else(adopted)
}

/// What an outer session's ledger says of some pids.
#[derive(Default)]
struct Tree {
    lives: HashMap<ProcessId, Life>,
    has_lost_processes: bool,
    first_hand_off: Option<Time>,
}

struct Life {
    pids: [Option<u32>; 2],
    born: Time,
    ended: Time,
}

/// The fields of `adopt`, `fork` and `exit` that matter here.
#[derive(Deserialize)]
struct Line {
    time: Time,
    process: Option<ProcessId>,
    pid: Option<u32>,
    inner_pid: Option<u32>,
}

impl Tree {
    fn read(session: &Session, pids: &[Option<u32>]) -> Self {
        let mut tree = Self::default();
        for lines in read(session).into_iter().flatten().map_while(Result::ok) {
            lines.iter().for_each(|(_, line)| _ = tree.note(line, pids));
        }
        tree
    }

    fn note(&mut self, text: &str, wanted: &[Option<u32>]) -> Option<()> {
        match kind_of(text.as_bytes())? {
            "adopt" | "fork" => {
                let Line { time, process, pid, inner_pid } = parse(text)?;
                let pids = [pid, inner_pid];
                if pids.iter().any(|pid| pid.is_some() && wanted.contains(pid)) {
                    self.lives.insert(process?, Life { pids, born: time, ended: Time::MAX });
                }
            }
            "exit" => {
                let Line { time, process, .. } = parse(text)?;
                self.lives.get_mut(&process?)?.ended = time;
            }
            "connect" if self.first_hand_off.is_none() => {
                parse::<Connection>(text)?.hand_off?;
                self.first_hand_off = Some(parse::<Line>(text)?.time);
            }
            "lost" => {
                let Lost { counts } = parse(text)?;
                self.has_lost_processes |=
                    counts.keys().any(|kind| matches!(&**kind, "fork" | "untracked" | "skipped"));
            }
            _ => {}
        }
        Some(())
    }

    fn tie(&self, pid: Option<u32>, began: Time) -> Option<Tie> {
        let was_alive = |life: &Life| {
            life.born.saturating_sub(SLACK) <= began && began <= life.ended.saturating_add(SLACK)
        };
        if pid.is_some()
            && self.lives.values().any(|life| life.pids.contains(&pid) && was_alive(life))
        {
            Some(Tie::Inside)
        } else if pid.is_none() || self.has_lost_processes {
            Some(Tie::Unknown)
        } else {
            self.first_hand_off.filter(|time| *time <= began).map(|_| Tie::HandedOff)
        }
    }
}

fn read(session: &Session) -> Option<Cursor> {
    Verified { report: session.check().ok()?, session: session.clone() }.read().ok()
}

fn parse<T: DeserializeOwned>(line: &str) -> Option<T> {
    serde_json::from_str(line).ok()
}
