//! The boot clock, by which the probes stamp events.

use rustix::time::{ClockId, clock_gettime};

pub fn boot_time() -> u64 {
    let now = clock_gettime(ClockId::Boottime);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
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
