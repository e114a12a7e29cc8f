//! Remembers what earlier lines said of each process and socket.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use agentlog_ledger::event::net::{Connection, Operation, SocketId};
use agentlog_ledger::event::{Line, Payload, ProcessId, Time};
use agentlog_ledger::tree::{Notes, Step, Tree};
use agentlog_patterns::path::file_name;
use jiff::Timestamp;

/// A process as it was when it acted.
#[derive(Clone, Debug)]
pub struct Actor {
    pub pid: Option<u32>,
    pub parent: Option<ProcessId>,
    pub program: Arc<Program>,
}

#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Of the file that the kernel was asked to run: `sh` rather than the `dash` that it links to.
    /// It never comes from `argv`, which the process chooses.
    pub name: Option<String>,
    pub exe: Option<String>,
    pub argv: Vec<String>,
}

impl Program {
    fn started_by(step: Step) -> Option<Self> {
        let (called, exe, argv) = match step {
            Step::Adopt(adopt) => (adopt.exe.as_deref(), adopt.exe.as_deref(), &adopt.argv),
            Step::Exec(exec) => (Some(exec.called()), Some(exec.exe()), &exec.argv),
            Step::Fork(_) | Step::Exit => return None,
        };
        let name = called.map(|path| file_name(path).into());
        Some(Self { name, exe: exe.map(Into::into), argv: argv.clone() })
    }
}

/// Each program that a process has run, in order.
#[derive(Default)]
struct Runs(Vec<Run>);

#[derive(Clone)]
struct Run {
    seq: u64,
    time: Time,
    program: Arc<Program>,
}

impl Notes for Runs {
    fn inherited(&self) -> Self {
        Self(Vec::from_iter(self.0.last().cloned()))
    }
}

/// The other side of a socket.
#[derive(Clone, Debug, Default)]
pub struct Peer {
    pub protocol: String,
    pub is_inbound: bool,
    pub address: String,
    pub port: Option<u64>,
    pub host: Option<String>,
}

impl Peer {
    pub(super) fn of(connection: &Connection) -> Self {
        Self {
            protocol: connection.protocol.to_string(),
            is_inbound: connection.operation == Operation::Accept,
            address: connection.address.clone(),
            port: connection.port.map(Into::into),
            host: None,
        }
    }
}

/// `example.com:443 (192.0.2.1)`, `[::1]:80` or `/run/x.sock`. Not yet `printable`.
impl fmt::Display for Peer {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { address, port, host, .. } = self;
        match (host, port) {
            (Some(host), Some(port)) => write!(out, "{host}:{port} ({address})"),
            (Some(host), None) => write!(out, "{host} ({address})"),
            (None, Some(port)) if address.contains(':') => write!(out, "[{address}]:{port}"),
            (None, Some(port)) => write!(out, "{address}:{port}"),
            (None, None) => out.write_str(address),
        }
    }
}

#[derive(Default)]
struct Socket {
    peer: Peer,
    /// The process and the line that opened it.
    opened: Option<(ProcessId, u64)>,
}

#[derive(Default)]
pub struct Narrator {
    pub session: Arc<str>,
    started: Timestamp,
    tree: Tree<Runs>,
    sockets: HashMap<SocketId, Socket>,
    /// The latest name that DNS gave for each address.
    names: HashMap<String, String>,
}

impl Narrator {
    pub fn new(session: &str, started: Timestamp) -> Self {
        Self { session: session.into(), started, ..Self::default() }
    }

    pub fn wall_time(&self, time: Time) -> Timestamp {
        self.started.checked_add(Duration::from_nanos(time)).unwrap_or(self.started)
    }

    /// Takes in the next line, and says who acted in it, and with whom.
    pub fn read(&mut self, seq: u64, line: &Line) -> (Option<Actor>, Option<Peer>) {
        let actor = line.process.and_then(|process| match Step::of(&line.payload) {
            Some(step) => self.step(process, step, seq, line.time),
            None => self.actor_of(process, &line.payload),
        });
        (actor, self.peer(seq, line))
    }

    /// The process as it was at a line that has been read.
    pub fn actor_at(&self, process: ProcessId, seq: u64) -> Option<Actor> {
        self.actor(process, |run| run.seq <= seq)
    }

    fn step(&mut self, process: ProcessId, step: Step, seq: u64, time: Time) -> Option<Actor> {
        let last = self.actor_at(process, seq);
        let Runs(runs) = &mut self.tree.apply(process, step).notes;
        if let Step::Exit = step {
            // Its sockets and findings can still name it, and need no more than this.
            for run in runs {
                let Program { name, exe, .. } = &*run.program;
                let (name, exe) = (name.clone(), exe.clone());
                run.program = Arc::new(Program { name, exe, argv: Vec::new() });
            }
            return last;
        }
        runs.extend(Program::started_by(step).map(|it| Run { seq, time, program: it.into() }));
        self.actor_at(process, seq)
    }

    /// Some lines tell of an earlier act, since which the process may have become another program.
    fn actor_of(&self, process: ProcessId, payload: &Payload) -> Option<Actor> {
        let opened = payload.socket().and_then(|socket| self.sockets.get(&socket)?.opened);
        if let Some((_, seq)) = opened.filter(|(opener, _)| *opener == process) {
            return self.actor_at(process, seq);
        }
        let acted = match payload {
            Payload::Version(version) => version.touched,
            Payload::Settings(settings) => settings.changed,
            _ => None,
        };
        self.actor(process, |run| acted.is_none_or(|time| run.time <= time))
    }

    fn actor(&self, process: ProcessId, had_begun: impl Fn(&Run) -> bool) -> Option<Actor> {
        let process = self.tree.get(process)?;
        let run = process.notes.0.iter().rfind(|run| had_begun(run));
        let program = run.map(|run| run.program.clone()).unwrap_or_default();
        Some(Actor { pid: process.pid, parent: process.parent, program })
    }

    fn peer(&mut self, seq: u64, line: &Line) -> Option<Peer> {
        match &line.payload {
            Payload::Answer(answer) => {
                for address in &answer.answers {
                    self.names.insert(address.clone(), answer.name.to_lowercase());
                }
                None
            }
            Payload::Connection(connection) => {
                let mut peer = Peer::of(connection);
                if matches!(connection.operation, Operation::Connect | Operation::Send) {
                    peer.host = self.names.get(&peer.address).cloned();
                }
                if let Some(socket) = connection.socket {
                    let opened = line.process.map(|process| (process, seq));
                    self.sockets.insert(socket, Socket { peer: peer.clone(), opened });
                }
                Some(peer)
            }
            Payload::ServerName(name) => {
                let peer = &mut self.sockets.entry(name.socket).or_default().peer;
                peer.host = Some(name.host.to_lowercase());
                Some(peer.clone())
            }
            last if last.closes_socket() => Some(self.sockets.remove(&last.socket()?)?.peer),
            other => Some(self.sockets.get(&other.socket()?)?.peer.clone()),
        }
    }
}
