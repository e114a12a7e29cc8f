//! Keeps versions of the workspace's files, of watched files and of executed scripts, and the
//! texts that the model read.
//!
//! ```text
//! drain thread   collector -> touches -------> workspace thread: walk, baseline, workspace, watched
//!                          -> interpreters --> scripts thread
//!                hasher ---------------------> programs thread
//!                intake ---------------------> texts thread
//!                                                   | disk (reads as the agent), storage
//! keeper         SESSION/contents/HASH <- folder <--+
//! ```

mod baseline;
mod collector;
pub mod disk;
mod folder;
mod git;
mod interpreters;
mod programs;
mod rules;
mod scripts;
mod statements;
mod storage;
mod texts;
mod touches;
mod walk;
mod watched;
mod watched_places;
mod workspace;

use std::{io, thread};

pub use collector::Collector;
pub use folder::Folder;
pub use programs::Hasher;
use rustix::process::setpriority_process;
use rustix::thread::gettid;
pub use texts::Texts;

fn spawn(name: &str, niceness: i32, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let spawned = thread::Builder::new().name(name.into()).spawn(move || {
        // This fails only where the drain has no raised priority to hand down.
        let _ = setpriority_process(Some(gettid()), niceness);
        work();
    });
    spawned.map(drop)
}
