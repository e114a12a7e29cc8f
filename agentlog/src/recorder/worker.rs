//! The unprivileged process: gives up root, and sets up everything that a recording needs.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::{future, io, thread};

use anyhow::{Context as _, Result};
use rustix::process::setpriority_process;
use rustix::thread::gettid;

use super::admission::Subject;
use super::channel::{Channel, Frame};
use super::drain::Drain;
use super::link::{Link, Report, Reporter};
use super::protocol::{Notice, Opening};
use super::transcript::Transcriber;
use super::{Clock, Context, Lines, Observer, opening, shelter};
use crate::agents;
use crate::capture::Probes;
use crate::contents::{Collector, Shelf};
use crate::event::session::Warning;
use crate::event::text::to_bytes;
use crate::index::{self, Indexer};
use crate::ledger::{Id, Writer};
use crate::scrub::Scrubber;
use crate::sys::credentials::Identity;

/// Debian and systemd both leave this uid unassigned.
const STRANGER: u32 = 65_529;

/// What the worker inherits from the keeper.
pub struct Worker {
    pub session: Id,
    pub store: PathBuf,
    pub subject: Subject,
    pub opening: Frame,
    pub probes: Probes,
    pub writer: Writer,
    pub clock: Clock,
    pub fingerprint_key: [u8; 32],
    pub index: io::Result<index::Files>,
    pub warnings: Vec<Warning>,
}

impl Worker {
    /// Records until the tree ends, the keeper says stop, or the keeper is gone.
    pub fn run(self, Link { orders, reports, files }: Link) {
        let keeper = Reporter::new(reports);
        let outcome = self.record(&orders, &keeper, Shelf::new(files));
        let outcome = outcome.unwrap_or_else(|error| Notice::Failed(format!("{error:#}")));
        keeper.report(&Report::Outcome(outcome));
    }

    fn record(self, orders: &Channel, keeper: &Reporter, files: Shelf) -> Result<Notice> {
        let Self { session, store, subject, opening: frame, probes, writer, clock, .. } = self;
        if let Err(error) = setpriority_process(None, shelter::NICENESS) {
            tracing::info!("cannot raise the recorder's priority: {error}");
        }
        give_up_root(&subject.identity)?;

        let opening: Opening = frame.parse()?;
        let context = Context {
            scrubber: Arc::new(Scrubber::new(self.fingerprint_key)),
            runtime: start_runtime()?,
            clock,
            files,
            agent_pid: subject.pid,
            user: opening::user(&subject, opening.home.clone()),
            cwd: OsString::from_vec(to_bytes(&opening.command.cwd)).into(),
        };
        let mut lines = Lines::new(writer, clock, keeper.clone())?;
        opening::seal_recorder(&opening, probes.ring_size(), &store, &context, &mut lines);
        for Warning { code, message } in self.warnings {
            lines.warn(code, message);
        }
        let mut listeners = frame.descriptors;
        let feed = opening.transcript.then(|| listeners.pop()).flatten();
        let intake = agents::start(opening.plan, listeners, &context, &mut lines)?;
        let mut observers: Vec<Box<dyn Observer>> = vec![Box::new(intake)];
        if let Some(feed) = feed {
            let transcriber = Transcriber::start(UnixStream::from(feed).into(), &context);
            observers.push(Box::new(transcriber.context("cannot start the transcript")?));
        }
        let mut collector = Collector::start(&context, &store).context("cannot follow files")?;
        if !subject.attach {
            collector.wait_for_copy(&mut lines);
        }
        observers.push(Box::new(collector));
        // It reads what the others have sealed, so it goes last. Queries work without it.
        match self.index.and_then(|files| Indexer::start(files, clock)) {
            Ok(indexer) => observers.push(Box::new(indexer)),
            Err(error) => tracing::warn!("recording without an index: {error}"),
        }
        let familiar = opening.home.iter().chain([&opening.command.cwd]).map(|it| to_bytes(it));
        let capture = probes.into_capture(clock.origin, &familiar.collect::<Vec<_>>())?;

        lines.flush();
        if !lines.has_failed() {
            lines.tell(Notice::Recording { session: session.to_string() });
        }
        Drain::new(capture, lines, observers, &context).run(orders, &subject.pidfd)
    }
}

/// Leaves this process with the agent's file permissions, and beyond the agent's signals.
pub fn give_up_root(agent: &Identity) -> Result<()> {
    let stranger = if agent.uid == STRANGER { STRANGER - 1 } else { STRANGER };
    agent.borrow_file_access(stranger).with_context(|| {
        format!("cannot give up root for uid {stranger}; a container must map that uid")
    })
}

/// Starts the thread that serves the agents' sockets.
fn start_runtime() -> Result<tokio::runtime::Handle> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    thread::Builder::new().name("intake".into()).spawn(move || {
        yield_to_the_drain();
        runtime.block_on(future::pending::<()>());
    })?;
    Ok(handle)
}

/// Gives the calling thread an ordinary priority, so that the agent cannot spend the drain's.
pub fn yield_to_the_drain() {
    let _ = setpriority_process(Some(gettid()), 0);
}
