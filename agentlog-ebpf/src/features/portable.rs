//! Does the work of `current.rs` with what Linux 5.10 has, and more slowly.

use aya_ebpf::bindings::BPF_NOEXIST;
use aya_ebpf::macros::map;
use aya_ebpf::maps::HashMap;
use aya_ebpf::programs::RawTracePointContext;

use crate::kernel::{Address, CONTINUE, Plain, current_task, fresh};
use crate::maps;

/// Here a pointer has no type, and each read is a helper call.
#[derive(Clone, Copy)]
pub struct Typed(pub *const u8);

impl Typed {
    #[inline(always)]
    pub fn current_task() -> Self {
        Self(current_task().0 as _)
    }

    #[inline(always)]
    pub fn registers(self, context: &RawTracePointContext) -> Self {
        Self(context.arg::<u64>(0) as _)
    }

    #[inline(always)]
    pub fn read<T: Plain>(self, offset: u64) -> T {
        Address(self.0 as u64).plus(offset).read()
    }
}

/// Far more numbers than can be given out while one caller is choosing its own.
const REMEMBERED: u32 = 4096;
/// More than can be choosing at one moment.
const ATTEMPTS: u32 = 64;

#[map]
static TAKEN: HashMap<u32, u8> = HashMap::with_max_entries(2 * REMEMBERED, 0);

/// No atomic instruction returns a value here, so a number is claimed by adding it to a map.
#[inline(never)]
pub fn next_number(newest: &mut u64) -> Option<u32> {
    let first = fresh(newest) as u32 + 1;
    let is_claimed = |number: &u32| TAKEN.insert(number, 0, BPF_NOEXIST.into()).is_ok();
    let number = (0..ATTEMPTS).map(|skipped| first + skipped).find(is_claimed)?;
    maps::add(newest, 1);
    let _ = TAKEN.remove(number.wrapping_sub(REMEMBERED));
    Some(number)
}

/// The most runs of a loop that is checked as part of its caller.
pub const FAN: u32 = 32;

/// The verifier checks an exported function once, by itself, and a plain loop once for each run.
/// So the step is exported, and a long loop is short ones within one another, the inner ones
/// exported too. Such a function takes only numbers, and has to find the record again.
macro_rules! repeat {
    ($step:ident($record:expr), $limit:expr, $most:expr) => {{
        use $crate::features::{FAN, in_turn};
        use $crate::kernel::{STOP, fresh};
        /// How many steps each run of the outermost loop stands for.
        const SPAN: u32 = u32::div_ceil($most, FAN);
        const ROUND: u32 = if SPAN <= FAN * FAN { SPAN } else { SPAN.div_ceil(FAN) };

        #[unsafe(export_name = concat!("one_", stringify!($step)))]
        #[inline(never)]
        extern "C" fn one(program: u32, index: u32, limit: u32) -> u32 {
            let record = $crate::record::Record::in_progress(program).filter(|_| index < limit);
            record.map_or(STOP, |record| $step(index.into(), record)) as u32
        }

        #[unsafe(export_name = concat!("round_of_", stringify!($step)))]
        #[inline(never)]
        extern "C" fn round(program: u32, first: u32, limit: u32) -> u32 {
            in_turn(ROUND, |done| one(program, first + done, limit))
        }

        #[unsafe(export_name = concat!("rounds_of_", stringify!($step)))]
        #[inline(never)]
        extern "C" fn rounds(program: u32, first: u32, limit: u32) -> u32 {
            in_turn(FAN, |done| round(program, first + done * ROUND, limit))
        }

        // Once its address has escaped, the compiler expects the calls below to change the record.
        fresh(&&raw mut *$record);
        let (limit, program) = (fresh(&u32::min($limit, $most)), $record.program);
        let part = if SPAN == 1 {
            one
        } else if SPAN == ROUND {
            round
        } else {
            rounds
        };
        in_turn(u32::div_ceil($most, SPAN), |done| part(program, done * SPAN, limit));
    }};
}
pub(crate) use repeat;

/// Runs `part` until it says to stop, and says the same.
#[inline(always)]
pub fn in_turn(times: u32, part: impl Fn(u32) -> u32) -> u32 {
    (0..times).any(|done| part(done) != CONTINUE as u32).into()
}
