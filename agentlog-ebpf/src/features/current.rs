//! What the probes use of Linux 5.17 and later. `portable.rs` does the same without.

use core::ffi::c_void;
use core::intrinsics::{AtomicOrdering, atomic_xadd};
use core::ptr::read_volatile;

use aya_ebpf::helpers::generated as helpers;
use aya_ebpf::programs::RawTracePointContext;

use crate::kernel::Plain;
use crate::record::Record;

/// A pointer whose type the verifier knows, so that reading it needs no helper call.
#[derive(Clone, Copy)]
pub struct Typed(pub *const u8);

impl Typed {
    #[inline(always)]
    pub fn current_task() -> Self {
        // SAFETY: the helper has no preconditions.
        Self(unsafe { helpers::bpf_get_current_task_btf() }.cast())
    }

    /// The current task's user registers. A raw tracepoint's own pointer to them has no type.
    #[cfg(feature = "direct")]
    #[inline(always)]
    pub fn registers(self, context: &RawTracePointContext) -> Self {
        crate::direct::as_numbers(context.arg(0))
    }

    #[cfg(not(feature = "direct"))]
    #[inline(always)]
    pub fn registers(self, _: &RawTracePointContext) -> Self {
        // SAFETY: the verifier checks that this is a task.
        Self(unsafe { helpers::bpf_task_pt_regs(self.0 as _) } as _)
    }

    #[inline(always)]
    pub fn read<T: Plain>(self, offset: u64) -> T {
        // SAFETY: the verifier checks the offset against the type, and a fault reads as zero.
        unsafe { read_volatile(self.0.add(offset as usize).cast()) }
    }
}

/// Counts up, and returns a number that no other caller gets.
#[inline(always)]
pub fn next_number(newest: &mut u64) -> Option<u32> {
    // SAFETY: a reference is valid and aligned.
    let last = unsafe { atomic_xadd::<u64, u64, { AtomicOrdering::SeqCst }>(newest, 1) };
    Some(last as u32 + 1)
}

/// Runs `step(index, record)` up to `limit` times, and never more than the constant `most`.
/// The verifier checks it once, not once for each run.
macro_rules! repeat {
    ($step:ident($record:expr), $limit:expr, $most:expr) => {{
        extern "C" fn callback(index: u64, record: &mut &mut $crate::record::Record) -> u64 {
            $step(index, record)
        }
        $crate::features::run(u32::min($limit, $most), callback, $record)
    }};
}
pub(crate) use repeat;

#[inline(always)]
pub fn run(limit: u32, step: extern "C" fn(u64, &mut &mut Record) -> u64, mut record: &mut Record) {
    // SAFETY: the helper passes the index, and this stack slot, to `step`.
    unsafe { helpers::bpf_loop(limit, step as *mut c_void, (&raw mut record).cast(), 0) };
}
