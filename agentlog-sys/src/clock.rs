//! The boot clock, by which the probes stamp events.

use std::sync::LazyLock;

use rustix::time::{ClockId, clock_gettime};

const SECOND: i64 = 1_000_000_000;

/// The probes read the machine's own clock, which a time namespace shifts for this process.
static SHIFT: LazyLock<i64> = LazyLock::new(|| {
    let table = std::fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
    let row = table.lines().find_map(|line| line.strip_prefix("boottime")).unwrap_or_default();
    let numbers = row.split_whitespace().filter_map(|number| number.parse::<i64>().ok());
    numbers.zip([SECOND, 1]).map(|(number, unit)| number * unit).sum()
});

pub fn boot_time() -> u64 {
    let shift = *SHIFT;
    let now = clock_gettime(ClockId::Boottime);
    (now.tv_sec * SECOND + now.tv_nsec - shift) as u64
}

/// A session's time.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// When the session began, in nanoseconds on the boot clock.
    pub origin: u64,
}

impl Clock {
    pub fn start() -> Self {
        Self { origin: boot_time() }
    }

    pub fn now(self) -> u64 {
        boot_time().saturating_sub(self.origin)
    }
}
