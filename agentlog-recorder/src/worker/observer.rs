//! What the worker offers to the parts that add lines of their own to a recording.

use std::path::PathBuf;
use std::sync::Arc;

use agentlog_ledger::event::Time;
use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::event::session::User;
use agentlog_patterns::scrub::Scrubber;
use agentlog_sys::clock::Clock;

use super::Lines;
use crate::worker::contents::Folder;
use crate::worker::secrets::Horizon;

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
    /// Text that does not come from the kernel waits for this before it is scrubbed.
    pub horizon: Horizon,
    /// Runs on a thread of its own, with timers and sockets.
    pub runtime: tokio::runtime::Handle,
    pub clock: Clock,
    pub files: Folder,
    /// No text of a tool or an instruction file is to be stored.
    pub hashes_only: bool,
    /// The agent is in a container.
    pub is_contained: bool,
    pub agent_pid: u32,
    pub user: User,
    pub cwd: PathBuf,
}
