//! Follows what the session asks of a container engine, to tell which containers are its own and
//! which work stays out of sight.

mod request;

use std::collections::{BTreeMap, HashMap};

use agentlog_agents::containers::Announcement;
use agentlog_common::record::{Exchange, Socket, Tag};
use agentlog_ledger::event::container::EngineRequest;
use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::event::{ProcessId, Time};

use self::request::{Request, Work};
use super::Output;
use crate::worker::capture::raw::Raw;

const MAX_CONNECTIONS: usize = 4096;
const MAX_WAITING: usize = 1024;
/// An engine answers an exec before it starts the process, and may never get to answer a start.
const PATIENCE: Time = 30_000_000_000;
/// A shorter start of an id could be another container's name.
const MIN_PREFIX: usize = 4;
const SWITCHING_PROTOCOLS: u16 = 101;

#[derive(Default)]
pub struct Engines {
    /// By inode, so the oldest come first.
    connections: BTreeMap<u64, Next>,
    waiting: Vec<Asked>,
    /// The containers that were last started for the session, each with the process that asked.
    started: HashMap<String, ProcessId>,
}

/// What a client's next bytes are.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    /// This many bytes of a body, and then a request.
    After(u64),
    /// A program's input, or something that is already accounted for as unseen.
    Opaque,
}

/// A request whose outcome is not yet known.
struct Asked {
    request: Request,
    connection: u64,
    engine_uid: u32,
    process: ProcessId,
    time: Time,
    status: Option<u16>,
    is_recorded: bool,
}

impl Engines {
    pub fn sent(&mut self, raw: Raw, out: &mut Output) -> Option<()> {
        let (Exchange { length, engine_uid }, socket) =
            (raw.get(Tag::Body)?, raw.get::<Socket>(Tag::Socket)?);
        let next = self.connections.entry(socket.inode).or_insert(Next::After(0));
        let request = match *next {
            _ if socket.peer_in_tree != 0 => return Some(()),
            Next::Opaque => return Some(()),
            Next::After(left) if (1..=left).contains(&length) => {
                *next = Next::After(left - length);
                return Some(());
            }
            Next::After(0) => Request::parse(raw.bytes(Tag::Data, 0).unwrap_or_default(), length),
            Next::After(_) => Request::UNREADABLE,
        };
        *next = request.body_left.map_or(Next::Opaque, Next::After);
        if self.connections.len() > MAX_CONNECTIONS {
            self.connections.pop_first();
        }
        if self.waiting.len() >= MAX_WAITING {
            self.waiting.remove(0).conclude(out.sink);
        }
        self.waiting.push(Asked {
            request,
            connection: socket.inode,
            engine_uid: engine_uid as u32,
            process: out.process,
            time: out.time,
            status: None,
            is_recorded: false,
        });
        Some(())
    }

    pub fn answered(&mut self, raw: Raw, out: &mut Output) -> Option<()> {
        let (inode, head) = (raw.get::<Socket>(Tag::Socket)?.inode, raw.bytes(Tag::Data, 0)?);
        let status = head.last_chunk::<3>().and_then(|it| str::from_utf8(it).ok()?.parse().ok());
        let is_open = |it: &&mut Asked| it.connection == inode && it.status.is_none();
        if let Some(asked) = self.waiting.iter_mut().find(is_open) {
            asked.status = status;
            if asked.request.wants_stream && matches!(status, Some(SWITCHING_PROTOCOLS | 200)) {
                self.connections.insert(inode, Next::Opaque);
            }
        }
        self.conclude(out.time, out.sink);
        Some(())
    }

    /// Seals the requests whose outcome is known, or overdue at `now`.
    pub fn conclude(&mut self, now: Time, sink: &mut dyn FnMut(Event)) {
        let is_over = |it: &mut Asked| {
            let is_to_come = matches!(it.request.work, Work::Exec(_)) && it.is_unseen();
            (it.status.is_some() && !is_to_come) || it.time.saturating_add(PATIENCE) < now
        };
        self.waiting.extract_if(.., is_over).for_each(|asked| asked.conclude(sink));
    }

    /// Has `adopt` put an engine's new process below the one that asked for it, if any did.
    /// `uid` is the user of that engine, and `adopt` says whether it worked.
    pub fn claim(&mut self, new: &Announcement, uid: u32, adopt: impl FnOnce(ProcessId) -> bool) {
        let is_for_it = |asked: &&mut Asked| {
            let names_it = match (&asked.request.work, &new.exec) {
                (Work::Start(name), None) => {
                    new.name.as_ref() == Some(name)
                        || (name.len() >= MIN_PREFIX && new.id.starts_with(name))
                }
                (Work::Exec(id), Some(ids)) => ids.contains(id),
                _ => false,
            };
            // Anyone can listen on a socket of their own, and ask that for a neighbour's container.
            names_it && asked.engine_uid == uid && asked.is_unseen()
        };
        let asked = self.waiting.iter_mut().find(is_for_it);
        if new.exec.is_none() && !new.is_restart {
            self.started.remove(&new.id);
        }
        // The engine runs health checks and restarts by itself, as whoever made the container said.
        let starter = || self.started.get(&new.id).copied();
        let Some(parent) = asked.as_ref().map(|it| it.process).or_else(starter) else { return };
        if adopt(parent)
            && let Some(asked) = asked
        {
            asked.is_recorded = true;
            if new.exec.is_none() {
                self.started.insert(new.id.clone(), parent);
            }
        }
    }
}

impl Asked {
    /// Whether the engine may have done work for it that is not in the record.
    fn is_unseen(&self) -> bool {
        // After bytes that cannot be followed, a refusal may be of only the first of many requests.
        let is_refused = self.status >= Some(300) && self.request.body_left.is_some();
        self.request.work.kind().is_some() && !self.is_recorded && !is_refused
    }

    fn conclude(self, sink: &mut dyn FnMut(Event)) {
        if self.request.work != Work::Question {
            let unseen = self.request.work.kind().filter(|_| self.is_unseen()).map(Into::into);
            let line = EngineRequest { request: self.request.line, status: self.status, unseen };
            sink(Event { time: self.time, process: Some(self.process), fact: line.into() });
        }
    }
}
