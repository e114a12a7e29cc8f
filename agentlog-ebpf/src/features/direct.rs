//! Reads kernel memory with plain loads, as Linux 6.2 allows. A fault still reads as zero.

use core::mem::transmute;

use agentlog_common::field::CAST_PLACEHOLDER;

use crate::features::Typed;
use crate::kernel::{Plain, fresh};

/// The id of `struct pt_regs`, which is only numbers, so the verifier lets any of it be read.
#[unsafe(no_mangle)]
static NUMBERS_TYPE: u32 = 0;

#[inline(always)]
pub fn read<T: Plain>(address: u64) -> T {
    const { assert!(size_of::<T>() <= 128, "more than the registers hold") };
    as_numbers(address).read(0)
}

#[inline(always)]
pub fn as_numbers(address: u64) -> Typed {
    // SAFETY: the loader makes this a call of `bpf_rdonly_cast`, which only returns its argument.
    let cast: extern "C" fn(u64, u32) -> *const u8 =
        unsafe { transmute(CAST_PLACEHOLDER as usize) };
    Typed(cast(address, fresh(&NUMBERS_TYPE)))
}
