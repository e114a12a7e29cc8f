//! Makes a session's anchors and keeps trying to deliver them, without holding up the recorder.

use std::fs;
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use agentlog_ledger::event::session::Warning;
use agentlog_ledger::store::{AnchorSink, StoreWriter, layout};
use agentlog_ledger::{Anchor, Header, Mark};
use agentlog_sys::channel::Channel;
use anyhow::{Context, Result};

use super::anchor_delivery::{self, COMMAND_TIMEOUT};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(60);
/// How long the end of a session waits for its last anchor before it lets the user go on.
const PATIENCE: Duration = Duration::from_secs(2);

/// The keeper's handle on a delivery thread. With no anchors configured it does nothing.
pub struct Anchors(Option<Link>);

struct Link {
    marks: Sender<Mark>,
    /// Disconnects when the thread ends.
    warnings: Receiver<Warning>,
}

impl Anchors {
    /// Anchors block 0. This starts a thread, so call it after forking and giving up capabilities.
    pub fn start(
        store: &StoreWriter,
        header: &Header,
        start: Mark,
        stamper: Option<Channel>,
    ) -> Self {
        let sink = store.settings().sink.clone();
        if sink.is_none() && stamper.is_none() {
            return Self(None);
        }
        let ((marks, inbox), (reports, warnings)) = (mpsc::channel(), mpsc::channel());
        let deliverer = Deliverer {
            store: store.clone(),
            header: header.clone(),
            sink,
            stamper,
            reports,
            waiting: Vec::new(),
            anchored_at: None,
            retry: None,
        };
        let _ = marks.send(start);
        thread::spawn(move || deliverer.run(&inbox));
        Self(Some(Link { marks, warnings }))
    }

    /// Takes every block that becomes durable, and anchors those that are due. Never blocks.
    pub fn offer(&self, mark: Mark) {
        if let Some(link) = &self.0 {
            let _ = link.marks.send(mark);
        }
    }

    /// Failures and recoveries since the last call, to be sealed. Never blocks.
    pub fn poll(&self) -> Vec<Warning> {
        self.0.iter().flat_map(|link| link.warnings.try_iter()).collect()
    }

    /// Makes a last attempt, and calls `release` when that is over or is taking long. What is
    /// still undelivered is noted in the store log, and left for the next recorder.
    pub fn finish(self, release: impl FnOnce(Vec<Warning>)) {
        let warnings = self.0.map(|link| link.warnings);
        let wait = |limit| -> Vec<_> {
            let deadline = Instant::now() + limit;
            let left = || deadline.saturating_duration_since(Instant::now());
            std::iter::from_fn(|| warnings.as_ref()?.recv_timeout(left()).ok()).collect()
        };
        release(wait(PATIENCE));
        wait(COMMAND_TIMEOUT * 3);
    }
}

struct Deliverer {
    store: StoreWriter,
    header: Header,
    sink: Option<AnchorSink>,
    /// The way to the companion that has anchors timestamped.
    stamper: Option<Channel>,
    reports: Sender<Warning>,
    /// At most the first anchor and the newest, which vouches for all those between.
    waiting: Vec<Mark>,
    anchored_at: Option<Instant>,
    /// While deliveries fail: when to try next, and the pause before that.
    retry: Option<(Instant, Duration)>,
}

impl Deliverer {
    fn run(mut self, marks: &Receiver<Mark>) {
        let mut newest = None;
        loop {
            let now = Instant::now();
            let pause =
                self.retry.map_or(Duration::MAX, |(at, _)| at.saturating_duration_since(now));
            match marks.recv_timeout(pause) {
                Ok(mark) => newest = Some(mark),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            let interval = self.store.settings().anchor_interval;
            let is_due = self.anchored_at.is_none_or(|at| at.elapsed() >= interval);
            if let Some(mark) = newest.take_if(|mark| is_due || mark.closed) {
                self.queue(mark);
            }
            if self.retry.is_none_or(|(at, _)| at <= Instant::now()) {
                self.attempt();
            }
        }
        // A recorder that died left no close, so its last durable block stands in for one.
        if let Some(mark) = newest {
            self.queue(mark);
        }
        self.stamper = None;
        self.attempt();
        if !self.waiting.is_empty()
            && let Err(error) = self.leave_for_later()
        {
            tracing::warn!("{error:#}");
        }
    }

    fn queue(&mut self, mark: Mark) {
        self.waiting.retain(|waiting| waiting.index == 0);
        self.waiting.push(mark);
        self.anchored_at = Some(Instant::now());
        // A companion that has gone is noticed where its warnings are read.
        let text = Anchor::new(&self.header, mark).text();
        self.stamper.take_if(|stamper| stamper.send(&text).is_err());
        // The copy beside the ledger is only for bundles, so its loss is no failure.
        let copy = self.store.folder(mark.session).join(layout::ANCHORS);
        let _ = self
            .store
            .sign_anchors(&self.header, &[mark])
            .and_then(|note| anchor_delivery::append(&copy, &note));
    }

    fn attempt(&mut self) {
        let Some(block) = self.waiting.last().map(|mark| mark.index) else { return };
        let report = |code: &'static str, message| {
            let _ = self.reports.send(Warning { code: code.into(), message });
        };
        match (self.deliver(), self.retry) {
            (Ok(()), retry) => {
                if retry.is_some() {
                    report(
                        "anchor_recovered",
                        format!("anchors are delivered up to block {block}"),
                    );
                }
                self.waiting.clear();
                self.retry = None;
            }
            (Err(error), retry) => {
                if retry.is_none() {
                    report(
                        "anchor_failed",
                        format!("block {block} is not anchored yet: {error:#}"),
                    );
                }
                let pause = retry.map_or(FIRST_RETRY, |(_, pause)| (pause * 2).min(LAST_RETRY));
                self.retry = Some((Instant::now() + pause, pause));
            }
        }
    }

    /// Takes along what earlier recorders left. Two may deliver the same note, which is harmless.
    fn deliver(&self) -> Result<()> {
        let Some(sink) = &self.sink else { return Ok(()) };
        let entries = fs::read_dir(self.outbox()).into_iter().flatten().flatten();
        let left: Vec<_> = entries
            .filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
            .filter_map(|entry| Some((entry.path(), fs::read_to_string(entry.path()).ok()?)))
            .collect();
        let earlier: String = left.iter().map(|(_, notes)| notes.as_str()).collect();
        anchor_delivery::deliver(
            sink,
            &(earlier + &self.store.sign_anchors(&self.header, &self.waiting)?),
        )?;
        for (path, _) in left {
            let _ = fs::remove_file(path);
        }
        Ok(())
    }

    fn leave_for_later(&self) -> Result<()> {
        let (session, notes) =
            (self.header.session, self.store.sign_anchors(&self.header, &self.waiting)?);
        layout::create_folder(&self.outbox(), 0o700)?;
        layout::replace(&self.outbox(), &session.to_string(), notes.as_bytes(), layout::PRIVATE)
            .context("cannot keep the undelivered anchors")?;
        self.store.log_anchor_failure(session)
    }

    fn outbox(&self) -> PathBuf {
        self.store.path().join(layout::OUTBOX)
    }
}
