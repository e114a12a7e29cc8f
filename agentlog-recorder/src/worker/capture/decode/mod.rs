//! Turns the probes' records into events. It makes no `bpf` call, so any bytes can be fed to it.

mod descriptors;
mod dns;
mod engine;
mod file;
mod greeting;
mod hand_off;
mod links;
mod location;
mod net;
mod privilege;
mod process;
mod reach;
mod surroundings;
mod tcp;
mod uring;

use std::collections::HashSet;

use agentlog_agents::containers::Announcement;
use agentlog_common::call::{Call, Family, RULES};
use agentlog_common::record::{Invocation, Tag, Topic};
use agentlog_common::state::Loss;
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::process::Exec;
use agentlog_ledger::event::{ProcessId, Time};
use zerocopy::{IntoBytes, TryFromBytes};

use super::raw::Raw;
use super::view::Mounts;

pub struct Decoder {
    origin: u64,
    latest: Time,
    undecoded: u64,
    places: location::Places,
    processes: process::Table,
    network: net::Network,
    lookups: dns::Lookups,
    requests: uring::Requests,
    engines: engine::Engines,
}

/// Where the facts of one record go.
struct Output<'a> {
    time: Time,
    process: ProcessId,
    sink: &'a mut dyn FnMut(Event),
}

impl Output<'_> {
    fn emit(&mut self, fact: impl Into<Fact>) {
        (self.sink)(Event { time: self.time, process: Some(self.process), fact: fact.into() });
    }
}

/// A system call, or the io_uring request that stands for one.
#[derive(Clone, Copy)]
struct Syscall<'a> {
    raw: Raw<'a>,
    call: Call,
    invocation: Invocation,
    /// The result is not known.
    unconfirmed: bool,
}

impl<'a> Syscall<'a> {
    fn parse(raw: Raw<'a>) -> Option<Self> {
        let invocation: Invocation = raw.get(Tag::Body)?;
        Some(Self { raw, call: Call::from_index(invocation.call)?, invocation, unconfirmed: false })
    }

    /// An argument that the kernel takes as an `int`.
    fn int(&self, index: usize) -> i32 {
        self.invocation.args[index] as i32
    }

    fn error(&self) -> Option<agentlog_ledger::event::Word> {
        super::names::error(self.invocation.result)
    }

    fn failed_with(&self, errno: i32) -> bool {
        self.invocation.result == -i64::from(errno)
    }
}

impl Decoder {
    pub fn new(origin: u64, mounts: Mounts) -> Self {
        Self {
            origin,
            latest: 0,
            undecoded: 0,
            places: location::Places::new(mounts),
            processes: process::Table::default(),
            network: net::Network::default(),
            lookups: dns::Lookups::default(),
            requests: uring::Requests::default(),
            engines: engine::Engines::default(),
        }
    }

    /// The probes report what is said to container engines.
    pub fn follow_engines(&mut self) {
        self.network.follows_engines = true;
    }

    /// The whole tree is in a container.
    pub fn enclose(&mut self) {
        self.processes.outermost = surroundings::Surroundings::of_the_agents_container();
    }

    /// See [`engine::Engines::claim`].
    pub fn claim(&mut self, new: &Announcement, uid: u32, adopt: impl FnOnce(ProcessId) -> bool) {
        self.engines.claim(new, uid, adopt);
    }

    pub fn decode(&mut self, bytes: &[u8], sink: &mut dyn FnMut(Event)) {
        if self.try_decode(bytes, sink).is_none() {
            self.undecoded += 1;
        }
    }

    fn try_decode(&mut self, bytes: &[u8], sink: &mut dyn FnMut(Event)) -> Option<()> {
        let raw = Raw::parse(bytes)?;
        let topic = Topic::try_read_from_bytes(raw.header.topic.as_bytes()).ok()?;
        self.latest = raw.header.time.saturating_sub(self.origin);
        let out = &mut Output { time: self.latest, process: raw.header.process, sink };
        self.places.around.clone_from(self.processes.around(out.process));
        match topic {
            Topic::Mount => {
                // With a second holder, the table would be copied for each mount.
                self.places.around.mounts = None;
                self.processes.mount(raw, &self.places)?;
            }
            Topic::EngineRequest => self.engines.sent(raw, out)?,
            Topic::EngineResponse => self.engines.answered(raw, out)?,
            Topic::Call => self.syscall(Syscall::parse(raw)?, out)?,
            Topic::Fork => out.emit(self.processes.fork(raw)?),
            Topic::Arguments => self.processes.arguments(raw)?,
            Topic::Exec => self.exec(raw, out)?,
            Topic::Exit => {
                // What the process left unfinished comes before its end.
                let unfinished = self.requests.take_of(out.process);
                self.release(unfinished, out.sink);
                self.requests.flush_counts(Some(out.process), out.sink);
                if let Some(container) = &self.processes.around(out.process).container {
                    self.engines.ended(container, out.time);
                }
                out.emit(self.processes.exit(raw)?);
            }
            Topic::Raised => out.emit(privilege::raised(raw, &self.places.around)?),
            Topic::Signal => out.emit(reach::signal(raw)?),
            Topic::Tcp => self.network.connections.changed(raw.get(Tag::Body)?, out),
            Topic::Greeting => self.network.connections.greeted(raw, out)?,
            Topic::DnsQuestion => self.lookups.sent(raw, out)?,
            Topic::DnsAnswer => self.lookups.received(raw, out)?,
            Topic::UringCounted => self.requests.count(raw, out.time)?,
            Topic::UringSubmitted => {
                let replaced = self.requests.submit(raw, out.time)?;
                self.release(replaced, out.sink);
            }
            Topic::UringCompleted => {
                let completed = self.requests.complete(raw)?;
                self.release(completed, out.sink);
            }
        }
        Some(())
    }

    fn exec(&mut self, raw: Raw, out: &mut Output) -> Option<()> {
        let exec = Exec {
            stdio: descriptors::stdio(raw, &self.places, &self.network.connections),
            pipes: descriptors::pipes(raw),
            ..self.processes.exec(raw, &mut self.places)?
        };
        let container = self.processes.container(raw, &exec, &self.places);
        out.emit(exec);
        if let Some(container) = container {
            self.places.renew_mounts();
            out.emit(container);
        }
        Some(())
    }

    fn syscall(&mut self, syscall: Syscall, out: &mut Output) -> Option<()> {
        let rule = &RULES[syscall.call as usize];
        let places = &mut self.places;
        match rule.family {
            Family::Open => out.emit(file::open(&syscall, places)),
            Family::Operands if rule.loss == Loss::Reach => {
                out.emit(reach::call(&syscall, places, &self.processes)?);
            }
            Family::Operands => {
                let change = file::change(&syscall, places)?;
                places.links.note(&change);
                out.emit(change);
            }
            Family::Exec => out.emit(self.processes.failed_exec(&syscall, places)?),
            Family::Identity => out.emit(privilege::call(&syscall, &places.around)?),
            Family::Socket | Family::Send => self.network.call(&syscall, places, out),
            Family::Receive => return None,
        }
        Some(())
    }

    /// Decodes io_uring requests as the calls that they stand for.
    fn release(
        &mut self,
        requests: impl IntoIterator<Item = uring::Held>,
        sink: &mut dyn FnMut(Event),
    ) {
        for request in requests {
            let out = &mut Output { time: request.time, process: request.header.process, sink };
            self.places.around.clone_from(self.processes.around(out.process));
            if request.syscall().and_then(|syscall| self.syscall(syscall, out)).is_none() {
                self.undecoded += 1;
            }
        }
    }

    /// Ends a batch of records, and gives up on the completions that are overdue at `now`.
    pub fn end_batch(&mut self, now: Time, sink: &mut dyn FnMut(Event)) {
        let overdue = self.requests.take_overdue(now);
        self.release(overdue, sink);
        self.requests.flush_counts_if_due(now, sink);
        self.engines.conclude(now, sink);
        self.places.resolver.forget();
    }

    /// Learns of a process that no record introduces.
    pub fn adopt(&mut self, event: &Event) {
        if let (Some(number), Fact::Adopt(process)) = (event.process, &event.fact) {
            self.processes.adopt(number, process);
        }
    }

    pub fn expects_restart(&self, now: Time) -> bool {
        self.engines.expects_restart(now)
    }

    /// The live processes that never do anything, and that no session should wait for.
    pub fn placeholders(&self) -> &HashSet<ProcessId> {
        &self.processes.placeholders
    }

    pub fn follows(&self, pid: u32) -> bool {
        self.processes.with_pid(pid).is_some()
    }

    /// The program that a live process runs.
    pub fn exe(&self, process: ProcessId) -> Option<&str> {
        self.processes.exe(process)
    }

    /// Offers the key of each open TCP connection, and forgets those that are no longer open.
    pub fn retain_connections(&mut self, is_open: impl FnMut(u64) -> bool) {
        self.network.connections.retain(is_open);
    }

    /// The time of the last record.
    pub fn latest(&self) -> Time {
        self.latest
    }

    /// How many records made no sense.
    pub fn undecoded(&self) -> u64 {
        self.undecoded
    }
}
