//! Follows what the session asks of a container engine, to tell which containers are its own and
//! which work stays out of sight.

mod request;

use std::collections::{BTreeMap, HashMap};
use std::mem;

use agentlog_agents::containers::Announcement;
use agentlog_common::record::{Exchange, Socket, Tag};
use agentlog_ledger::event::container::EngineRequest;
use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::event::{ProcessId, Time};

use self::request::{Request, Work};
use super::Output;
use crate::worker::capture::raw::Raw;

const SECOND: Time = 1_000_000_000;
const MAX_CONNECTIONS: usize = 4096;
const MAX_WAITING: usize = 1024;
/// An engine answers an exec before it starts the process, and may never get to answer a start.
const PATIENCE: Time = 30 * SECOND;
/// A shorter start of an id could be another container's name.
const MIN_PREFIX: usize = 4;
const SWITCHING_PROTOCOLS: u16 = 101;

#[derive(Default)]
pub struct Engines {
    /// By inode, so the oldest come first.
    connections: BTreeMap<u64, Next>,
    waiting: Vec<Asked>,
    /// The containers that were last started for the session, by id.
    started: HashMap<String, Started>,
}

struct Started {
    /// The process that asked for it.
    parent: ProcessId,
    /// Podman sets a container up when a client attaches, and the request to start it is yet to come.
    is_held: bool,
    may_restart: bool,
    restarts: u32,
    /// When one of its processes last ended.
    ended: Option<Time>,
}

impl Started {
    /// Until when Docker may start it again. It waits twice as long each time, up to a minute.
    fn restart_due(&self) -> Option<Time> {
        let delay = ((SECOND / 10) << self.restarts.min(10)).min(60 * SECOND);
        self.ended.filter(|_| self.may_restart).map(|ended| ended + delay + 5 * SECOND)
    }
}

fn is_named(id: &str, name: &str) -> bool {
    name.len() >= MIN_PREFIX && id.starts_with(name)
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
        let mut is_recorded = false;
        for (id, started) in &mut self.started {
            match &request.work {
                Work::Start(name) if is_named(id, name) => {
                    is_recorded |= mem::take(&mut started.is_held)
                }
                Work::Update => started.may_restart = true,
                _ => {}
            }
        }
        self.waiting.push(Asked {
            request,
            connection: socket.inode,
            engine_uid: engine_uid as u32,
            process: out.process,
            time: out.time,
            status: None,
            is_recorded,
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

    /// A process of the container with this short id has ended.
    pub fn ended(&mut self, container: &str, time: Time) {
        let started = self.started.iter_mut().filter(|(id, _)| id.starts_with(container));
        started.for_each(|(_, started)| started.ended = Some(time));
    }

    /// Whether a container that has ended may yet come back, so that the session is not over.
    pub fn expects_restart(&self, now: Time) -> bool {
        self.started.values().any(|started| started.restart_due() > Some(now))
    }

    /// Has `adopt` put an engine's new process below the one that asked for it, if any did.
    /// `uid` is the user of that engine, and `adopt` says whether it worked.
    pub fn claim(&mut self, new: &Announcement, uid: u32, adopt: impl FnOnce(ProcessId) -> bool) {
        let is_for_it = |asked: &&mut Asked| {
            let names_it = match (&asked.request.work, &new.exec) {
                (Work::Start(name) | Work::Prepare(name), None) => {
                    asked.status.is_none()
                        && (new.name.as_ref() == Some(name) || is_named(&new.id, name))
                }
                (Work::Exec(id), Some(ids)) => asked.is_unseen() && ids.contains(id),
                _ => false,
            };
            // Anyone can listen on a socket of their own, and ask that for a neighbour's container.
            names_it && asked.engine_uid == uid
        };
        let asked = self.waiting.iter_mut().rfind(is_for_it);
        if new.exec.is_none() && new.restarts == 0 {
            self.started.remove(&new.id);
        }
        // The engine runs health checks and restarts by itself, as whoever made the container said.
        let starter = || self.started.get(&new.id).map(|started| started.parent);
        let Some(parent) = asked.as_ref().map(|it| it.process).or_else(starter) else { return };
        if !adopt(parent) {
            return;
        }
        if new.exec.is_none() {
            let is_held =
                asked.as_ref().is_some_and(|it| matches!(it.request.work, Work::Prepare(_)));
            let Announcement { may_restart, restarts, .. } = *new;
            self.started.insert(
                new.id.clone(),
                Started { parent, is_held, may_restart, restarts, ended: None },
            );
        }
        asked.into_iter().for_each(|asked| asked.is_recorded = true);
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
