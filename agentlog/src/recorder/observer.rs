//! What the worker offers to the parts that add lines of their own to a recording.

use std::path::PathBuf;
use std::sync::Arc;

use super::Lines;
use crate::capture::boot_time;
use crate::contents::Shelf;
use crate::event::Time;
use crate::event::kernel::Event;
use crate::event::session::User;
use crate::scrub::Scrubber;

/// Follows a recording from the draining thread, so no method may block for long.
pub trait Observer {
    /// Sees each kernel event, once it is scrubbed and sealed.
    fn event(&mut self, event: &Event, lines: &mut Lines);

    /// Runs after each drain, at least every 60 ms.
    fn tick(&mut self, lines: &mut Lines);

    /// Runs after the last kernel event and before the close, unless there is no room to seal more.
    fn finish(&mut self, lines: &mut Lines);

    /// The tool calls that this observer has seen end since it was last asked.
    fn ended_calls(&mut self) -> Vec<(Time, String)> {
        Vec::new()
    }

    /// Hears of each call that any observer has seen end.
    fn call_ended(&mut self, _time: Time, _call: &str) {}
}

/// What an observer starts from. It has no privilege, and the agent's own file permissions.
pub struct Context {
    pub scrubber: Arc<Scrubber>,
    /// Runs on a thread of its own, with timers and sockets.
    pub runtime: tokio::runtime::Handle,
    pub clock: Clock,
    pub files: Shelf,
    pub agent_pid: u32,
    pub user: User,
    pub cwd: PathBuf,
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

    pub fn now(self) -> Time {
        boot_time().saturating_sub(self.origin)
    }
}
