//! Starts a session and its worker, then looks after the store for it.

use std::os::fd::AsFd;
use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use agentlog_agents::{client, containers};
use agentlog_ledger::event::session::Warning;
use agentlog_ledger::store::{NewSession, Start, StoreWriter, layout};
use agentlog_ledger::{Id, Mark, index};
use agentlog_sys::channel::{Channel, readable};
use agentlog_sys::clock::Clock;
use agentlog_sys::credentials::confine;
use agentlog_sys::process::Peer;
use agentlog_sys::signal::{self, Signals};
use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use rustix::process::{Pid, WaitOptions, waitpid};
use rustix::thread::CapabilitySet;

use super::admission::admit;
use super::anchors::Anchors;
use super::children::{FirstBlock, fork_worker};
use super::companions::{Companion, Started, Starter};
use super::contents::ContentsServer;
use super::diagnostics::Log;
use super::quota::Quota;
use super::sockets::Sockets;
use super::{agent_settings, self_protection};
use crate::link::{Link, Order, Reason, Report};
use crate::protocol::{Notice, QUOTA_EXCEEDED};
use crate::worker::Worker;

/// How long a caller can hold up root by not reading or not writing.
const PATIENCE: Duration = Duration::from_secs(30);
const ROUND: Duration = Duration::from_millis(500);
const LAST_TOKEN: Duration = Duration::from_secs(2);
/// A companion gives up a minute after it has all its work, and judging a session takes a while.
const LAST_ATTEMPTS: Duration = Duration::from_secs(300);

struct Keeper<'a> {
    launcher: &'a Channel,
    store: StoreWriter,
    session: Id,
    contents: ContentsServer,
    quota: Option<Quota>,
    anchors: Anchors,
    alerts: Option<Companion>,
    timestamps: Option<Companion>,
    signals: Signals,
    worker: Pid,
    link: Link,
    sockets: Sockets,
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
    let (subject, settings, opening) = admit(launcher, caller, store)?;
    let store = StoreWriter::open(store)?;
    let quota = quota.filter(|_| caller.uid != 0);
    let mut quota = quota.map(|limit| Quota::new(store.path(), caller.uid, limit));
    ensure!(!quota.as_mut().is_some_and(Quota::is_exceeded), QUOTA_EXCEEDED);
    if let Err(error) = agent_settings::install(store.path()) {
        tracing::warn!("cannot install the agents' settings: {error}");
    }

    let session = Id::random();
    let fingerprint_key = store.session_key(session)?;
    signal::reset(libc::SIGCHLD);
    let first_block = FirstBlock::start(&subject, &opening, fingerprint_key, launcher)?;
    let exposed = self_protection::apply();
    let (clock, started) = (Clock::start(), Timestamp::now());
    let probes = subject.follow(&settings)?;
    // From here on there is a ledger, which a signal must not leave unclosed.
    let signals = Signals::intercept()?;
    let NewSession { folder, header, start, writer, unshared } = store.begin(Start {
        session,
        started,
        uid: subject.identity.uid,
        started_by: subject.started_by,
        attached: probes.attached.clone(),
        missing: probes.missing.clone(),
        intro: &first_block.finish()?,
    })?;
    let log = Log::adopt(store.create_file(session, layout::RECORDER_LOG)?, &folder)?;
    let contents = ContentsServer::new(&folder, subject.identity.uid);

    let unshared = unshared.map(|message| Warning { code: "unshared".into(), message });
    let user = subject.identity.clone();
    let mut sockets = Sockets::default();
    let for_runtimes = || sockets.bind(containers::SOCKETS, session, Some(user.uid));
    let worker = Worker {
        runtimes: probes.follows_engines.then(for_runtimes).flatten(),
        hooks: sockets.bind(client::SOCKETS, session, None),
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
    let starter = Starter { store: &store, session, user, is_called_by_root: caller.uid == 0 };
    let (alerts, (timestamps, stamper)) = (starter.alerts(), starter.timestamps());
    confine(CapabilitySet::empty()).context("cannot give up capabilities")?;
    let [alerts, timestamps] = [alerts, timestamps].map(|it| it.map(Started::listen));
    let anchors = Anchors::start(&store, &header, start, stamper);
    let closed = None;
    Keeper {
        launcher,
        store,
        session,
        contents,
        quota,
        anchors,
        alerts,
        timestamps,
        signals,
        worker,
        link,
        sockets,
        log,
        closed,
    }
    .attend()
}

impl Keeper<'_> {
    fn attend(mut self) -> Result<ExitCode> {
        let outcome = self.serve_worker()?;
        drop((self.link, self.sockets));
        // The worker holds the ledger's lock until it has gone.
        waitpid(Some(self.worker), WaitOptions::empty())?;
        // The launcher has gone by now if the agent left survivors.
        let tell = |notice: &Notice| drop(self.launcher.send(notice));
        if let Err(error) = self.store.finish(self.session, self.closed) {
            tracing::error!("{error:#}");
            tell(&Notice::Warning(format!("{error:#}")));
        }
        if self.alerts.is_none() && self.timestamps.is_none() {
            self.log.remove_if_empty();
        }
        // The ledger is closed, so only the log can keep these.
        let note = |Warning { message, .. }| {
            tracing::warn!("{message}");
            tell(&Notice::Warning(message));
        };
        self.anchors.finish(|warnings| {
            warnings.into_iter().for_each(|warning| tell(&Notice::Warning(warning.message)));
            // Whoever exports the session next should find its last token there.
            self.timestamps.iter().flat_map(|it| it.warnings(LAST_TOKEN)).for_each(note);
            tell(&outcome);
        });
        let companions = self.alerts.iter().chain(&self.timestamps);
        companions.flat_map(|it| it.warnings(LAST_ATTEMPTS)).for_each(note);
        self.log.remove_if_empty();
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
                self.contents.serve(&self.link.files);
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
            let companions = self.alerts.iter().chain(&self.timestamps);
            for warning in companions.flat_map(|it| it.warnings(Duration::ZERO)) {
                self.order(&Order::Seal(warning));
            }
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
