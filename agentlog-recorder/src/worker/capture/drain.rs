//! Empties the ring, and accounts for whatever did not reach it.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::time::Duration;

use agentlog_agents::containers::Announcement;
use agentlog_common::state::{Loss, Process, Session, command};
use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::event::process::Adopt;
use agentlog_ledger::event::session::{Lost, Survivor};
use agentlog_ledger::event::{Time, Word};
use agentlog_sys::clock::boot_time;
use anyhow::{Context, Result};
use aya::Ebpf;
use aya::maps::{Array, HashMap, MapData, RingBuf};
use aya_log::EbpfLogger;
use zerocopy::FromBytes;

use super::decode::Decoder;
use super::view::Mounts;
use crate::probes::{Probes, adopt, control};

/// Records in one `drain`, so that a flood does not starve the caller's other work.
pub const BATCH: usize = 4096;
const LOSS_INTERVAL: Duration = Duration::from_millis(100);
/// How often the byte counts of open connections are brought up to date.
const MEASURE_INTERVAL: Duration = Duration::from_secs(5);

/// The events of one session. Nothing here needs privilege.
pub struct Capture {
    ebpf: Ebpf,
    ring: RingBuf<MapData>,
    session: Array<MapData, [u8; size_of::<Session>()]>,
    tree: HashMap<MapData, u32, [u8; size_of::<Process>()]>,
    diagnostics: EbpfLogger<&'static dyn log::Log>,
    decoder: Decoder,
    origin: u64,
    adopted: Vec<Event>,
    /// The totals that have been reported, by kind.
    reported: BTreeMap<&'static str, u64>,
    losses_due: Time,
    measure_due: Time,
}

impl Probes {
    /// Event times count from `origin`, which is in nanoseconds on the boot clock. A file that has
    /// several paths goes by the one in a `familiar` folder.
    pub fn into_capture(
        mut self,
        origin: u64,
        familiar: &[Vec<u8>],
        is_contained: bool,
    ) -> Result<Capture> {
        let mut mounts = Mounts::read().context("cannot read /proc/self/mountinfo")?;
        familiar.iter().for_each(|folder| mounts.prefer(folder));
        let mut decoder = Decoder::new(origin, mounts);
        if self.follows_engines {
            decoder.follow_engines();
        }
        if is_contained {
            decoder.enclose();
        }
        let diagnostics = EbpfLogger::init(&mut self.ebpf)?;
        let mut take = |name| self.ebpf.take_map(name).context("the probes lack a map");
        Ok(Capture {
            ring: take("EVENTS")?.try_into().context("cannot map the ring")?,
            session: take("SESSION")?.try_into()?,
            tree: take("TREE")?.try_into()?,
            ebpf: self.ebpf,
            diagnostics,
            decoder,
            origin,
            adopted: self.adopted,
            reported: BTreeMap::new(),
            losses_due: 0,
            measure_due: 0,
        })
    }
}

impl Capture {
    /// Passes on a batch of what is waiting, and returns how many records that took.
    /// The kernel wakes nobody, so call it again at once after a full batch, and else soon.
    pub fn drain(&mut self, sink: &mut impl FnMut(Event)) -> usize {
        for mut event in self.adopted.drain(..) {
            event.time = event.time.saturating_sub(self.origin);
            self.decoder.adopt(&event);
            sink(event);
        }
        let mut records = 0;
        while records < BATCH
            && let Some(record) = self.ring.next()
        {
            self.decoder.decode(&record, sink);
            records += 1;
        }
        let now = self.now();
        // While there is a backlog, what seems overdue may be further along in the ring.
        self.decoder.end_batch(if records < BATCH { now } else { 0 }, sink);
        if now >= self.losses_due {
            self.losses_due = now + LOSS_INTERVAL.as_nanos() as u64;
            self.report_losses(sink);
            self.diagnostics.flush();
        }
        if now >= self.measure_due {
            self.measure_due = now + MEASURE_INTERVAL.as_nanos() as u64;
            self.measure_connections();
        }
        records
    }

    /// Adopts the process `pid`, if it is about to run a container that is the session's.
    pub fn claim(&mut self, new: &Announcement, engine_uid: u32, pid: u32) {
        self.decoder.claim(new, engine_uid, |parent| {
            let adopted =
                adopt(&self.ebpf, Adopt { pid, parent: Some(parent), ..Adopt::default() });
            let adopted = adopted.inspect_err(|error| tracing::warn!("{error:#}")).ok().flatten();
            adopted.map(|event| self.adopted.push(event)).is_some()
        });
    }

    pub fn follows(&self, pid: u32) -> bool {
        self.decoder.follows(pid)
    }

    /// Passes on everything up to now, ahead of the close.
    pub fn finish(&mut self, sink: &mut impl FnMut(Event)) {
        let end = self.now();
        self.drain_until(end, sink);
        // A process's sockets close just after its exit, so some may still be open.
        self.measure_connections();
        self.drain_until(self.now(), sink);
        self.decoder.end_batch(Time::MAX, sink);
        self.report_losses(sink);
    }

    /// A tree that is still running could keep the ring from ever being empty.
    fn drain_until(&mut self, end: Time, sink: &mut impl FnMut(Event)) {
        while self.drain(sink) == BATCH && self.decoder.latest() <= end {}
    }

    /// Whether a container that has ended may yet come back. It is sure only once the ring is empty.
    pub fn expects_restart(&self) -> bool {
        !self.adopted.is_empty() || self.decoder.expects_restart(self.now())
    }

    /// Whether the whole tree has ended. Its last records may still be in the ring.
    pub fn is_empty(&self) -> bool {
        if self
            .state()
            .is_some_and(|session| session.live == self.decoder.placeholders().len() as u64)
        {
            return true;
        }
        // The kernel may have skipped the exit probe, which leaves an entry behind.
        self.reported.get("skipped").is_some_and(|skipped| *skipped > 0)
            && self.survivors().is_empty()
    }

    /// The processes that are running, by the kernel's account.
    pub fn survivors(&self) -> Vec<Survivor> {
        let entries = self.tree.iter().filter_map(Result::ok);
        let mut survivors: Vec<_> = entries
            .filter_map(|(_, bytes)| Process::read_from_bytes(&bytes).ok())
            .filter(|it| exists(it.pid) && !self.decoder.placeholders().contains(&it.number))
            .map(|Process { number, pid, .. }| Survivor {
                process: number,
                pid,
                exe: self.decoder.exe(number).unwrap_or_default().to_owned(),
            })
            .collect();
        survivors.sort_by_key(|survivor| survivor.process);
        survivors.dedup();
        survivors
    }

    fn now(&self) -> Time {
        boot_time().saturating_sub(self.origin)
    }

    fn state(&self) -> Option<Session> {
        let bytes = self.session.get(&0, 0);
        let bytes = bytes.inspect_err(|error| tracing::error!("cannot read the counters: {error}"));
        Session::read_from_bytes(&bytes.ok()?).ok()
    }

    fn report_losses(&mut self, sink: &mut impl FnMut(Event)) {
        let dropped = self.state().into_iter().flat_map(|session| session.lost);
        let others = [("skipped", self.skipped_runs()), ("undecoded", self.decoder.undecoded())];
        let mut counts = BTreeMap::new();
        for (kind, total) in Loss::KINDS.iter().copied().zip(dropped).chain(others) {
            let reported = self.reported.entry(kind).or_default();
            if total > *reported {
                counts.insert(Word::from(kind), total - *reported);
                *reported = total;
            }
        }
        if !counts.is_empty() {
            sink(Event { time: self.now(), process: None, fact: Lost { counts }.into() });
        }
    }

    /// The kernel does not say whose event a skipped run was, so each may have been ours.
    fn skipped_runs(&self) -> u64 {
        let loaded = self.ebpf.programs().filter_map(|(_, program)| program.fd().ok());
        let misses = loaded.map(|program| agentlog_sys::bpf::recursion_misses(program.as_fd()));
        misses
            .filter_map(|misses| misses.inspect_err(|error| tracing::error!("{error}")).ok())
            .sum()
    }

    fn measure_connections(&mut self) {
        self.decoder.retain_connections(|key| {
            let measured = control(&self.ebpf, command::MEASURE, key);
            measured.inspect_err(|error| tracing::warn!("{error:#}")).is_ok_and(|open| open != 0)
        });
    }
}

fn exists(pid: u32) -> bool {
    let pid = rustix::process::Pid::from_raw(pid as i32);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}
