//! Remembers just enough of the process tree to say who sent a message, and from where in it.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use agentlog_agents::commands::Run;
use agentlog_agents::{ALL, Agent};
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::net::Operation;
use agentlog_ledger::event::process::Exec;
use agentlog_ledger::event::{ProcessId, Time};
use agentlog_ledger::tree::{Notes, Step, Tree};

use super::listen::Peer;

const MAX_CONNECTS: usize = 8192;

#[derive(Clone, Copy, Default)]
pub struct Node {
    /// When it began to run `command`.
    pub began: Time,
    /// A digest of the first shell script that it ran, or else of its first program's arguments.
    pub command: u64,
    pub kind: Kind,
    /// Its environment or its wrapper marks it as a tool call's, reported or not.
    pub in_call: bool,
    /// A bit for each known agent, set if that one would take these arguments to mean "ask nothing".
    headless_for: u32,
}

impl Notes for Node {
    fn inherited(&self) -> Self {
        Self::default()
    }
}

impl Node {
    pub fn is_headless(&self, agent: &Agent) -> bool {
        (0..).zip(ALL).any(|(bit, known)| *known == agent && self.headless_for & 1 << bit != 0)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    /// A copy of its parent.
    #[default]
    Fork,
    /// `agentlog hook` or `agentlog grant`, and nothing before it.
    Helper,
    Program,
    Shell,
}

struct Connect {
    process: ProcessId,
    time: Time,
    /// For the OTLP receiver, the port that it came from.
    port: Option<u16>,
}

#[derive(Default)]
pub struct Lineage {
    sockets: Vec<String>,
    port: Option<u16>,
    tree: Tree<Node>,
    /// Connects to the listeners that no message has been matched with yet.
    connects: VecDeque<Connect>,
    /// A recording started inside someone else's tool call has that call's variables throughout.
    outer_calls: Vec<String>,
    driven: Option<ProcessId>,
}

pub fn digest(command: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    command.hash(&mut hasher);
    hasher.finish()
}

impl Lineage {
    pub fn new(sockets: Vec<String>, port: Option<u16>) -> Self {
        Self { sockets, port, ..Self::default() }
    }

    pub fn event(&mut self, event: &Event) {
        let Some(process) = event.process else { return };
        match Step::of_fact(&event.fact) {
            Some(Step::Exec(exec)) => self.executed(process, event.time, exec),
            Some(step) => {
                let node = &mut self.tree.apply(process, step).notes;
                if matches!(step, Step::Adopt(adopt) if !adopt.argv.is_empty()) {
                    node.kind = Kind::Program;
                }
            }
            None => self.connected(process, event),
        }
    }

    fn connected(&mut self, process: ProcessId, event: &Event) {
        match &event.fact {
            Fact::Connection(connection)
                if connection.operation == Operation::Connect && connection.error.is_none() =>
            {
                let is_otlp = connection.protocol == "tcp"
                    && connection.address == "127.0.0.1"
                    && connection.port == self.port;
                if is_otlp || self.sockets.contains(&connection.address) {
                    if self.connects.len() == MAX_CONNECTS {
                        self.connects.pop_front();
                    }
                    let port = connection.local_port.filter(|_| is_otlp);
                    self.connects.push_back(Connect { process, time: event.time, port });
                }
            }
            _ => {}
        }
    }

    fn executed(&mut self, process: ProcessId, time: Time, exec: &Exec) {
        let run = Run::of(exec);
        let node = &mut self.tree.apply(process, Step::Exec(exec)).notes;
        if process == 1 && node.kind == Kind::Fork {
            self.outer_calls = run.call_ids().cloned().collect();
        }
        let in_call = run.call_ids().any(|id| !self.outer_calls.contains(id));
        node.in_call |= in_call;
        let is_headless =
            |agent: &Agent| agent.reports.headless_options.iter().any(|it| run.line.has_option(it));
        node.headless_for = (0..).zip(ALL).map(|(bit, it)| u32::from(is_headless(it)) << bit).sum();
        let kind = match (node.kind, &run.script) {
            (Kind::Fork | Kind::Helper, _) if run.is_hook() => Kind::Helper,
            (Kind::Shell, _) | (Kind::Program, None) => return,
            (_, Some(_)) => Kind::Shell,
            (_, None) => Kind::Program,
        };
        node.in_call |= run.is_wrapped && process != 1;
        (node.kind, node.command, node.began) = (kind, digest(run.command().trim()), time);
    }

    /// The process behind a connection, and when it connected if the kernel's word survived.
    pub fn sender(&mut self, peer: Peer) -> Option<(ProcessId, Option<Time>)> {
        let is_it = |connect: &Connect| match peer {
            Peer::Port(port) => connect.port == Some(port),
            Peer::Process { pid, .. } => connect.port.is_none() && self.pid(connect.process) == pid,
            Peer::Relay => false,
        };
        match (self.connects.iter().position(is_it), peer) {
            (Some(index), _) => {
                self.connects.remove(index).map(|found| (found.process, Some(found.time)))
            }
            (None, Peer::Process { pid, .. }) => Some((self.tree.living(pid?)?, None)),
            (None, Peer::Port(_)) => None,
            (None, Peer::Relay) => Some((self.driven(), None)),
        }
    }

    /// The process that an editor talks to. When it first speaks it has run nothing for a tool, so
    /// it is the last of a line of only children, below whatever launchers started it.
    fn driven(&mut self) -> ProcessId {
        let only_child = |parent: &ProcessId| {
            let mut children = self.tree.living_children(*parent);
            children.next().filter(|_| children.next().is_none())
        };
        let line = std::iter::successors(Some(1), only_child);
        let driven = self.driven.or_else(|| line.last()).unwrap_or(1);
        *self.driven.insert(driven)
    }

    pub fn unmatched_connects(&self) -> usize {
        self.connects.len()
    }

    pub fn pid(&self, process: ProcessId) -> Option<u32> {
        self.tree.get(process)?.pid
    }

    /// The process itself, its parent, and so on up.
    pub fn upwards(&self, process: ProcessId) -> impl Iterator<Item = (ProcessId, Node)> {
        self.tree.upwards(process).map(|(number, process)| (number, process.notes))
    }

    /// The process that a sender speaks for.
    pub fn reporter(&self, sender: ProcessId) -> Option<(ProcessId, Node)> {
        self.upwards(sender).find(|(_, node)| matches!(node.kind, Kind::Program | Kind::Shell))
    }
}
