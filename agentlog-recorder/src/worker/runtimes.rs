//! Hears of each container that an engine is about to start, and holds it up until the session has
//! decided whether it is its own.

use std::io::{ErrorKind, Read};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Instant;

use agentlog_agents::containers::{Announcement, PATIENCE};
use agentlog_sys::process::{parent_of, peer};
use agentlog_sys::status::Status;

use super::capture::Capture;

const MAX_WAITING: usize = 256;
const MAX_BYTES: usize = 4096;

pub struct Runtimes {
    listener: UnixListener,
    waiting: Vec<Caller>,
}

/// It goes on once this is dropped.
struct Caller {
    stream: UnixStream,
    message: Vec<u8>,
    since: Instant,
}

impl Runtimes {
    pub fn new(listener: UnixListener) -> Self {
        Self { listener, waiting: Vec::new() }
    }

    /// Call this before a drain, so that the drain has the request that led to each caller.
    pub fn accept(&mut self) {
        let streams = self.listener.incoming().map_while(Result::ok).take(MAX_WAITING);
        let streams = streams.filter(|stream| stream.set_nonblocking(true).is_ok());
        self.waiting.extend(streams.map(|stream| Caller {
            stream,
            message: Vec::new(),
            since: Instant::now(),
        }));
        self.waiting.retain(|caller| caller.since.elapsed() < PATIENCE);
        self.waiting.truncate(MAX_WAITING);
    }

    /// Call this once the ring is empty.
    pub fn answer(&mut self, capture: &mut Capture) {
        self.waiting.retain_mut(|Caller { stream, message, .. }| {
            let room = MAX_BYTES.saturating_sub(message.len()) as u64;
            let read = stream.take(room).read_to_end(message);
            let is_unfinished = read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
            if !is_unfinished {
                offer(stream, message, capture);
            }
            is_unfinished
        });
    }
}

impl AsFd for Runtimes {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

/// The caller can offer only the script that it runs below, and only if that is its own user's.
fn offer(stream: &UnixStream, message: &[u8], capture: &mut Capture) -> Option<()> {
    let new: Announcement = serde_json::from_slice(message).ok()?;
    let caller = peer(stream).ok().filter(|caller| !capture.follows(caller.pid))?;
    let mut above = std::iter::successors(parent_of(caller.pid), |pid| parent_of(*pid)).take(2);
    let script = above.find(|pid| *pid == new.script && *pid > 1)?;
    let is_own = Status::read(script).ok()?.uids.iter().all(|uid| *uid == caller.uid);
    is_own.then(|| capture.claim(&new, caller.uid, script))
}
