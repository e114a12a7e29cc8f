//! Building a record in per-CPU memory, and sending it to the recorder.

use core::mem::size_of;

use agentlog_common::record::{Header, Invocation, PIECE, Part, Tag, Topic};
use agentlog_common::state::Loss;
use aya_ebpf::bindings::{BPF_RB_AVAIL_DATA, BPF_RB_NO_WAKEUP};
use aya_ebpf::helpers::generated as helpers;
use aya_ebpf::macros::map;
use aya_ebpf::maps::{PerCpuArray, RingBuf};

use crate::kernel::{Address, fresh};
use crate::{arguments, maps, message, mounts, path, proc_link};

/// The loader sets the size.
#[map]
static EVENTS: RingBuf = RingBuf::with_byte_size(4096, 0);

/// Routine records are dropped once the ring holds this much, which keeps the rest for the others.
#[unsafe(no_mangle)]
static ROUTINE_LIMIT: u64 = 0;

#[map]
static SCRATCH: PerCpuArray<Record> = PerCpuArray::with_max_entries(Program::Control as u32 + 1, 0);

/// One program can interrupt another, but the kernel never runs one twice at once on a CPU.
/// So each has its own scratch space.
#[derive(Clone, Copy)]
pub enum Program {
    Syscall,
    Fork,
    Exec,
    Exit,
    Signal,
    Tcp,
    UringSubmit,
    UringComplete,
    Control,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// What a busy program does in floods, such as read-only opens.
    Routine,
    Vital,
}

/// A per-CPU value may have 32 KiB in all.
const CAPACITY: usize = 31 * 1024;
/// Up to here there is room for another [`PIECE`].
const LAST_START: usize = CAPACITY - PIECE - 16;

#[repr(C)]
pub struct Record {
    pub process: u32,
    /// Whose scratch space this is.
    pub program: u32,
    pub call: Invocation,
    pub walk: path::Walk,
    pub scan: proc_link::Scan,
    /// How many pipes an exec's record lists so far.
    pub pipes: u64,
    pub strings: arguments::Strings,
    pub transfer: message::Transfer,
    pub tour: mounts::Tour,
    length: usize,
    /// Where the open part begins.
    part: usize,
    bytes: [u8; CAPACITY],
}

impl Record {
    #[inline(always)]
    pub fn of(program: Program, process: u32) -> Option<&'static mut Self> {
        let record = Self::in_progress(program as u32)?;
        (record.process, record.program) = (process, program as u32);
        record.clear();
        Some(record)
    }

    #[inline(always)]
    pub fn in_progress(program: u32) -> Option<&'static mut Self> {
        maps::entry(SCRATCH.get_ptr_mut(program))
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.length = size_of::<Header>();
    }

    /// A place with room for a [`PIECE`].
    #[inline(always)]
    fn place(&mut self, position: usize) -> Option<*mut u8> {
        (position <= LAST_START).then(|| self.bytes.as_mut_ptr().wrapping_add(position))
    }

    #[inline(always)]
    fn end(&mut self) -> Option<*mut u8> {
        self.place(fresh(&self.length))
    }

    /// Begins a part. It counts only once it is closed.
    #[inline(always)]
    pub fn open(&mut self, tag: Tag, slot: u16) {
        self.part = self.length;
        self.push(Part { tag: tag as u16, slot, length: 0 });
    }

    #[inline(always)]
    pub fn close(&mut self) {
        let Some(start) = self.place(fresh(&self.part)) else { return self.abandon() };
        // SAFETY: there is room for a piece, and parts begin at multiples of eight.
        unsafe { (*start.cast::<Part>()).length = self.part_length() as u32 };
        let padded = (self.length + 7) & !7;
        // What `push_name` read past a name must not reach the recorder.
        self.push(0_u64);
        self.length = padded;
    }

    #[inline(always)]
    pub fn abandon(&mut self) {
        self.length = self.part;
    }

    #[inline(always)]
    pub fn part_length(&self) -> usize {
        self.length.wrapping_sub(self.part + size_of::<Part>())
    }

    /// The start of the open part's bytes. Past its length they are left from older records.
    #[inline(always)]
    pub fn part_start<T>(&mut self) -> Option<&mut T> {
        const { assert!(size_of::<T>() <= PIECE) };
        let start = self.place(fresh(&self.part))?;
        // SAFETY: there is room for a piece, it is aligned, and callers ask only for plain data.
        Some(unsafe { &mut *start.add(size_of::<Part>()).cast() })
    }

    /// A byte of the part that was opened last.
    #[inline(always)]
    pub fn part_byte(&self, index: usize) -> Option<u8> {
        self.bytes.get(fresh(&(self.part + size_of::<Part>() + index))).copied()
    }

    #[inline(always)]
    pub fn push<T>(&mut self, value: T) {
        const { assert!(size_of::<T>() <= PIECE) };
        if let Some(end) = self.end() {
            // SAFETY: there is room for a piece, and both architectures store at any address.
            unsafe { end.cast::<T>().write(value) };
            self.length += size_of::<T>();
        }
    }

    /// A whole part of fixed size.
    #[inline(always)]
    pub fn put<T>(&mut self, tag: Tag, value: T) {
        self.put_in(tag, 0, value);
    }

    #[inline(always)]
    pub fn put_in<T>(&mut self, tag: Tag, slot: u16, value: T) {
        self.open(tag, slot);
        self.push(value);
        self.close();
    }

    /// Appends up to a [`PIECE`] of kernel memory.
    #[inline(always)]
    pub fn push_kernel(&mut self, source: Address, length: u64) -> bool {
        // SAFETY: `copy` gives a place with room for `length`.
        self.copy(length, |to, length| unsafe {
            helpers::bpf_probe_read_kernel(to.cast(), length, source.0 as _)
        })
    }

    /// Appends a dentry's name. Those are aligned, so no word of one spans two pages.
    #[inline(always)]
    pub fn push_name(&mut self, name: Address, length: u64) -> bool {
        type Short = [u64; 4];
        if cfg!(not(feature = "direct")) || length > size_of::<Short>() as u64 {
            return self.push_kernel(name, length);
        }
        let Some(end) = self.end() else { return false };
        // SAFETY: there is room for a piece, and both architectures store at any address.
        unsafe { end.cast::<Short>().write(name.read()) };
        self.length += length as usize;
        true
    }

    /// Appends up to a [`PIECE`] of the current process's memory.
    #[inline(always)]
    pub fn push_user(&mut self, source: u64, length: u64) -> bool {
        // SAFETY: `copy` gives a place with room for `length`.
        self.copy(length, |to, length| unsafe {
            helpers::bpf_probe_read_user(to.cast(), length, source as _)
        })
    }

    #[inline(always)]
    fn copy(&mut self, length: u64, read: impl FnOnce(*mut u8, u32) -> i64) -> bool {
        let length = fresh(&length).min(PIECE as u64);
        let copied = self.end().is_some_and(|end| read(end, length as u32) == 0);
        if copied {
            self.length += length as usize;
        }
        copied
    }

    /// Appends a string without its NUL, and returns its length, or a negative number if it cannot
    /// be read. A length of a whole [`PIECE`] means that the string may go on.
    #[inline(always)]
    pub fn push_string(&mut self, source: u64, in_kernel: bool) -> i64 {
        let Some(end) = self.end() else { return -1 };
        let (end, size) = (end.cast(), PIECE as u32 + 1);
        // SAFETY: there is room for a piece and a few bytes more.
        let with_nul = unsafe {
            if in_kernel {
                helpers::bpf_probe_read_kernel_str(end, size, source as _)
            } else {
                helpers::bpf_probe_read_user_str(end, size, source as _)
            }
        };
        // Older kernels give 0, not 1, for an empty string in user memory.
        if with_nul <= 0 {
            return with_nul;
        }
        self.length += with_nul as usize - 1;
        with_nul - 1
    }

    /// Takes back the last bytes that were appended.
    #[inline(always)]
    pub fn pop(&mut self, length: usize) {
        self.length -= length;
    }

    /// Sends the record, or counts it as lost.
    #[inline(always)]
    pub fn send(&mut self, topic: Topic, priority: Priority, loss: Loss) -> bool {
        let sent = self.offer(topic, priority);
        if !sent {
            maps::count(loss);
        }
        sent
    }

    /// Sends the record if there is room. The caller accounts for it if not.
    #[inline(never)]
    pub fn offer(&mut self, topic: Topic, priority: Priority) -> bool {
        if priority == Priority::Routine
            && EVENTS.query(BPF_RB_AVAIL_DATA.into()) + self.length as u64 > fresh(&ROUTINE_LIMIT)
        {
            return false;
        }
        // SAFETY: the helper has no preconditions, and the buffer begins with an aligned header.
        unsafe {
            let time = helpers::bpf_ktime_get_boot_ns();
            let header = Header { time, process: self.process, topic: topic as u32 };
            self.bytes.as_mut_ptr().cast::<Header>().write(header);
        }
        // The recorder polls, because a wake-up would cost the agent more than the record does.
        let bytes = self.bytes.get(..fresh(&self.length));
        bytes.is_some_and(|bytes| EVENTS.output::<[u8]>(bytes, BPF_RB_NO_WAKEUP.into()).is_ok())
    }
}
