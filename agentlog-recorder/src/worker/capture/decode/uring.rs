//! Holds each io_uring request until its result arrives, and counts those that get no line.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use agentlog_common::record::{Header, Invocation, Request, Tag};
use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::event::privilege::Uring;
use agentlog_ledger::event::{ProcessId, Time};

use super::Syscall;
use crate::worker::capture::names;
use crate::worker::capture::raw::Raw;

/// How long a request may go without a completion before it is recorded as unconfirmed.
const PATIENCE: Duration = Duration::from_secs(5);
/// The same for a request that completes only if it fails.
const PATIENCE_IF_SILENT: Duration = Duration::from_millis(100);
const COUNT_INTERVAL: Duration = Duration::from_secs(1);
const MAX_HELD_BYTES: usize = 8 << 20;

#[derive(Default)]
pub struct Requests {
    held: HashMap<u64, Held>,
    /// By process and opcode: the time of the first, and how many.
    counts: BTreeMap<(ProcessId, u32), (Time, u64)>,
    counts_due: Time,
}

pub struct Held {
    pub header: Header,
    pub time: Time,
    due: Time,
    /// The completion's parts, if any, and then the submission's.
    parts: Vec<u8>,
    is_complete: bool,
}

impl Held {
    pub fn syscall(&self) -> Option<Syscall<'_>> {
        let mut syscall = Syscall::parse(Raw { header: self.header, parts: &self.parts })?;
        if let Some(submitted) = syscall.raw.all(Tag::Body, 0).nth(1) {
            let Invocation { result, file_mode, .. } = syscall.invocation;
            let submitted: Invocation = zerocopy::FromBytes::read_from_bytes(submitted).ok()?;
            syscall.invocation = Invocation { result, file_mode, ..submitted };
        }
        syscall.unconfirmed = !self.is_complete;
        Some(syscall)
    }
}

impl Requests {
    /// Returns the request that had the same address, which will now never complete.
    pub fn submit(&mut self, raw: Raw, time: Time) -> Option<Option<Held>> {
        let Request { key, silent, .. } = raw.get(Tag::Request)?;
        let patience = if silent == 0 { PATIENCE } else { PATIENCE_IF_SILENT };
        let due = time.saturating_add(patience.as_nanos() as u64);
        let parts = raw.parts.to_vec();
        Some(
            self.held
                .insert(key, Held { header: raw.header, time, due, parts, is_complete: false }),
        )
    }

    /// Returns the request, unless it has been given up on.
    pub fn complete(&mut self, raw: Raw) -> Option<Option<Held>> {
        let Request { key, .. } = raw.get(Tag::Request)?;
        Some(self.held.remove(&key).map(|held| Held {
            parts: [raw.parts, &held.parts].concat(),
            is_complete: true,
            ..held
        }))
    }

    pub fn take_of(&mut self, process: ProcessId) -> Vec<Held> {
        self.take(|held| held.header.process == process)
    }

    pub fn take_overdue(&mut self, now: Time) -> Vec<Held> {
        let bytes: usize = self.held.values().map(|held| held.parts.len()).sum();
        self.take(|held| held.due <= now || bytes > MAX_HELD_BYTES)
    }

    fn take(&mut self, wanted: impl Fn(&Held) -> bool) -> Vec<Held> {
        let taken = self.held.extract_if(|_, held| wanted(held));
        let mut taken: Vec<_> = taken.map(|(_, held)| held).collect();
        taken.sort_by_key(|held| held.time);
        taken
    }

    pub fn count(&mut self, raw: Raw, time: Time) -> Option<()> {
        let Request { opcode, .. } = raw.get(Tag::Request)?;
        self.counts.entry((raw.header.process, opcode)).or_insert((time, 0)).1 += 1;
        Some(())
    }

    pub fn flush_counts_if_due(&mut self, now: Time, sink: &mut dyn FnMut(Event)) {
        if now >= self.counts_due {
            self.counts_due = now.saturating_add(COUNT_INTERVAL.as_nanos() as u64);
            self.flush_counts(None, sink);
        }
    }

    /// Emits the counts of one process, or of all.
    pub fn flush_counts(&mut self, only: Option<ProcessId>, sink: &mut dyn FnMut(Event)) {
        let counts = self.counts.extract_if(.., |key, _| only.is_none_or(|only| only == key.0));
        for ((process, opcode), (time, count)) in counts {
            let fact = Uring { op: names::uring_operation(opcode), count }.into();
            sink(Event { time, process: Some(process), fact });
        }
    }
}
