//! The root process: starts a session and its worker, then looks after the store for it.

use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rustix::process::{Pid, WaitOptions, waitpid};
use rustix::thread::CapabilitySet;

use super::Clock;
use super::admission::admit;
use super::channel::{Channel, readable};
use super::diagnostics::{self, Log};
use super::link::{Link, Order, Reason, Report};
use super::opening::Draft;
use super::protocol::Notice;
use super::quota::{self, Quota};
use super::shelter::take_shelter;
use super::worker::Worker;
use crate::contents::Shelver;
use crate::event::session::Warning;
use crate::ledger::{Id, Mark};
use crate::store::{self, Anchors, NewSession, Start};
use crate::sys::credentials::confine;
use crate::sys::process::{Peer, fork, live_as_child};
use crate::sys::signal::{self, Signals};
use crate::{agents, index};

/// How long a caller can hold up root by not reading or not writing.
const PATIENCE: Duration = Duration::from_secs(30);
const ROUND: Duration = Duration::from_millis(500);

struct Keeper<'a> {
    launcher: &'a Channel,
    store: store::Keeper,
    session: Id,
    shelver: Shelver,
    quota: Option<Quota>,
    anchors: Anchors,
    signals: Signals,
    worker: Pid,
    link: Link,
    log: Log,
    closed: Option<Mark>,
}

/// Records one session. An error has not yet been told to the launcher.
pub fn keep(
    launcher: &Channel,
    caller: Peer,
    store: &Path,
    quota: Option<u64>,
) -> Result<ExitCode> {
    launcher.set_patience(PATIENCE)?;
    let (subject, opening) = admit(launcher, caller, store)?;
    let store = store::Keeper::open(store)?;
    let quota = quota.filter(|_| caller.uid != 0);
    let mut quota = quota.map(|limit| Quota::new(store.path(), caller.uid, limit));
    ensure!(!quota.as_mut().is_some_and(Quota::is_exceeded), quota::EXCEEDED);
    if let Err(error) = agents::install_wiring(store.path()) {
        tracing::warn!("cannot install the agents' settings: {error}");
    }

    let session = Id::random();
    let fingerprint_key = store.session_key(session)?;
    signal::reset(libc::SIGCHLD);
    let draft = Draft::start(&subject, &opening, fingerprint_key, launcher)?;
    let exposed = take_shelter();
    let (clock, started) = (Clock::start(), Timestamp::now());
    let probes = subject.follow()?;
    // From here on there is a ledger, which a signal must not leave unclosed.
    let signals = Signals::intercept()?;
    let NewSession { folder, header, start, writer, unshared } = store.begin(Start {
        session,
        started,
        uid: subject.identity.uid,
        attached: probes.attached(),
        missing: probes.missing(),
        intro: &draft.finish()?,
    })?;
    let log = Log::adopt(store.create_file(session, diagnostics::FILE_NAME)?, &folder)?;
    let shelver = Shelver::new(&folder, subject.identity.uid);

    let unshared = unshared.map(|message| Warning { code: "unshared".into(), message });
    let worker = Worker {
        session,
        store: store.path().to_owned(),
        subject,
        opening,
        probes,
        writer,
        clock,
        fingerprint_key,
        index: index::Files::create(&folder),
        warnings: unshared.into_iter().chain(exposed).collect(),
    };
    let (worker, link) = fork_worker(worker, launcher)?;
    confine(CapabilitySet::empty()).context("cannot give up capabilities")?;
    let anchors = Anchors::start(&store, &header, start);
    let closed = None;
    Keeper { launcher, store, session, shelver, quota, anchors, signals, worker, link, log, closed }
        .attend()
}

/// The keeper's copy of everything in `worker` is dropped: the probes, the ledger and its key.
fn fork_worker(worker: Worker, launcher: &Channel) -> Result<(Pid, Link)> {
    let (link, workers_link) = Link::pair()?;
    let Some(pid) = fork().context("cannot start the worker")? else {
        // Each of the three learns of another's death from a socket that closes.
        drop(link);
        live_as_child(&[launcher.as_fd()], || {
            worker.run(workers_link);
            0
        })
    };
    Ok((pid, link))
}

impl Keeper<'_> {
    fn attend(mut self) -> Result<ExitCode> {
        let outcome = self.serve_worker()?;
        drop(self.link);
        // The worker holds the ledger's lock until it has gone.
        waitpid(Some(self.worker), WaitOptions::empty())?;
        // The launcher has gone by now if the agent left survivors.
        let tell = |notice: &Notice| drop(self.launcher.send(notice));
        if let Err(error) = self.store.finish(self.session, self.closed) {
            tracing::error!("{error:#}");
            tell(&Notice::Warning(format!("{error:#}")));
        }
        self.log.remove_if_empty();
        self.anchors.finish(|warnings| {
            warnings.into_iter().for_each(|warning| tell(&Notice::Warning(warning.message)));
            tell(&outcome);
        });
        Ok(if matches!(outcome, Notice::Failed(_)) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// Returns the worker's last word.
    fn serve_worker(&mut self) -> Result<Notice> {
        let mut last_round = Instant::now();
        loop {
            let sources =
                [self.signals.as_fd(), self.link.reports.as_fd(), self.link.files.as_fd()];
            let [_, has_report, wants_file] = readable(sources.map(Some), Some(ROUND))?;
            while let Some(delivery) = self.signals.take() {
                if matches!(delivery.signal, libc::SIGTERM | libc::SIGINT) {
                    self.order(&Order::Stop(Reason::Asked));
                }
            }
            if wants_file {
                self.shelver.serve(&self.link.files);
            }
            if has_report {
                match self.link.reports.receive() {
                    Ok(Some(Report::Notice(notice))) => drop(self.launcher.send(&notice)),
                    Ok(Some(Report::Durable(mark))) => self.note_durable(mark),
                    Ok(Some(Report::Outcome(outcome))) => return Ok(outcome),
                    Ok(None) | Err(_) => return Ok(Notice::Failed("the recorder died".into())),
                }
            }
            self.anchors.poll().into_iter().for_each(|warning| self.order(&Order::Seal(warning)));
            if last_round.elapsed() >= ROUND {
                last_round = Instant::now();
                if self.quota.take_if(Quota::is_exceeded).is_some() {
                    self.order(&Order::Stop(Reason::Quota));
                }
            }
        }
    }

    fn note_durable(&mut self, mark: Mark) {
        // The host key vouches for this session alone, whatever the worker may say.
        if mark.session == self.session {
            self.anchors.offer(mark);
            self.closed = mark.closed.then_some(mark);
        }
    }

    /// A worker that has gone is noticed where its reports are read.
    fn order(&self, order: &Order) {
        let _ = self.link.orders.send(order);
    }
}
