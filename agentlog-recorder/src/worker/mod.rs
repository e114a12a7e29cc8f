//! The unprivileged process, which handles everything that the agent can influence.

pub mod capture;
mod contents;
mod drain;
mod indexer;
mod intake;
mod lines;
mod observer;
mod opening;
mod routes_to_root;
mod runtimes;
mod secrets;
mod transcript;

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::{future, io, thread};

use agentlog_ledger::event::session::Warning;
use agentlog_ledger::text::to_bytes;
use agentlog_ledger::{Id, Writer, index};
use agentlog_patterns::scrub::Scrubber;
use agentlog_sys::channel::{Channel, Frame};
use agentlog_sys::clock::Clock;
use anyhow::{Context as _, Result};
use rustix::process::setpriority_process;
use rustix::thread::gettid;

use self::contents::{Collector, Folder, Hasher};
use self::drain::Drain;
use self::indexer::Indexer;
use self::lines::Lines;
use self::observer::{Context, Observer};
pub use self::opening::first_lines;
use self::runtimes::Runtimes;
use self::secrets::{Horizon, Lookout};
use self::transcript::Transcriber;
use crate::link::{Link, Report, Reporter, Subject};
use crate::probes::Probes;
use crate::protocol::{Notice, Opening};

/// What the worker inherits from the keeper.
pub struct Worker {
    pub session: Id,
    pub store: PathBuf,
    pub subject: Subject,
    pub opening: Frame,
    pub probes: Probes,
    /// For hooks in another network namespace.
    pub hooks: Option<UnixListener>,
    /// For the engines' runtime scripts.
    pub runtimes: Option<UnixListener>,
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
        let outcome = self.record(&orders, &keeper, Folder::new(files));
        let outcome = outcome.unwrap_or_else(|error| Notice::Failed(format!("{error:#}")));
        keeper.report(&Report::Outcome(outcome));
    }

    fn record(self, orders: &Channel, keeper: &Reporter, files: Folder) -> Result<Notice> {
        let Self { session, store, subject, opening: frame, probes, writer, clock, .. } = self;
        let opening: Opening = frame.parse()?;
        let context = Context {
            scrubber: Arc::new(Scrubber::new(self.fingerprint_key)),
            horizon: Horizon::new(clock),
            runtime: start_runtime()?,
            clock,
            files,
            hashes_only: opening.hashes_only,
            is_contained: opening.is_contained,
            agent_pid: subject.pid,
            user: opening::user(&subject, &opening),
            cwd: OsString::from_vec(to_bytes(&opening.command.cwd)).into(),
        };
        let mut lines = Lines::new(writer, clock, keeper.clone())?;
        opening::seal_recorder(&opening, probes.ring_size, &store, &context, &mut lines);
        for Warning { code, message } in self.warnings {
            lines.warn(code, message);
        }
        lines.seal(0, None, &secrets::learn_environment(&opening.environment, &context.scrubber));
        let mut listeners = frame.descriptors;
        let mut container = || listeners.pop_if(|_| opening.is_contained);
        // While the namespace is open, its mounts outlive its processes, for the last look at its files.
        let (root, _namespace) = (container(), container());
        root.into_iter().for_each(contents::disk::enter_container);
        let lookout = Lookout::start(&context).context("cannot look out for secrets")?;
        let feed = opening.transcript.then(|| listeners.pop()).flatten();
        let intake = intake::start(opening.plan, listeners, self.hooks, &context, &mut lines)?;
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
        observers.push(Box::new(Hasher::start(clock).context("cannot hash programs")?));
        // It reads what the others have sealed, so it goes last. Queries work without it.
        match self.index.and_then(|files| Indexer::start(files, clock)) {
            Ok(indexer) => observers.push(Box::new(indexer)),
            Err(error) => tracing::warn!("recording without an index: {error}"),
        }
        let familiar = opening.home.iter().chain([&opening.command.cwd]).map(|it| to_bytes(it));
        let capture = probes.into_capture(
            clock.origin,
            &familiar.collect::<Vec<_>>(),
            opening.is_contained,
        )?;

        lines.flush();
        if !lines.has_failed() {
            lines.tell(Notice::Recording { session: session.to_string() });
        }
        let runtimes = self.runtimes.map(Runtimes::new);
        Drain::new(capture, runtimes, lines, lookout, observers, &context)
            .run(orders, &subject.pidfd)
    }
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
fn yield_to_the_drain() {
    let _ = setpriority_process(Some(gettid()), 0);
}
