//! The full-screen view of a session. One thread reads the ledger and another draws, so that a
//! flood of events never delays a key.

mod controls;
mod draw;
mod model;
mod story;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use agentlog_ledger::store::Verified;
use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use self::controls::Controls;
use self::model::{Grant, Model};
use super::timeline::{self, FilterArgs, Position, Stream, StreamOptions};
use crate::analysis::answer::Finding;
use crate::analysis::answer::story::Story;
use crate::analysis::{Audience, Database, Refresher, Urgency, sql};

const FRAME: Duration = Duration::from_millis(100);

/// What the two threads share.
struct Shared {
    model: Mutex<Model>,
    has_changed: AtomicBool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Model> {
        self.model.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Model)) {
        change(&mut self.lock());
        self.has_changed.store(true, Ordering::SeqCst);
    }
}

/// Shows a session until the user quits. Fails if it turned out to be damaged.
///
/// It does not wait for a query that is under way, so the caller must exit without unloading DuckDB.
pub fn watch(verified: Verified) -> Result<()> {
    let model = Mutex::new(Model::new(&verified));
    let shared = Arc::new(Shared { model, has_changed: AtomicBool::new(true) });
    let mut terminal = ratatui::try_init().context("cannot take over the terminal")?;
    let readers = shared.clone();
    thread::spawn(move || {
        if let Err(error) = follow(verified, &readers) {
            readers.change(|model| model.failure = Some(format!("{error:#}")));
        }
    });
    let shown = show(&mut terminal, &shared);
    // The terminal may be gone, and then there is nothing to put back.
    let _ = ratatui::try_restore();
    shared.lock().failure.take().map_or(shown, |failure| Err(anyhow::Error::msg(failure)))
}

/// All that takes the rules to work out.
struct Judgement {
    lines: u64,
    findings: Vec<timeline::Finding>,
    story: Story,
    grants: Vec<Grant>,
}

impl Judgement {
    fn of(database: &Database) -> Result<Self> {
        let findings = Finding::without_chains(database)?;
        let (story, (findings, grants)) = database.both(
            |it| Story::of(it, &findings),
            |it| Ok((timeline::findings(it)?, it.all(sql!("read/grants"), ())?)),
        )?;
        Ok(Self { lines: database.sessions()[0].report.events, findings, story, grants })
    }
}

fn follow(verified: Verified, shared: &Shared) -> Result<()> {
    let filter = FilterArgs::default();
    let options = StreamOptions { filter, follow: true, findings: false, bookkeeping: false };
    let mut stream = Stream::open(verified.clone(), &options, Position::default())?;
    let judge = Refresher::start(verified.session.clone(), Audience::Screen, Judgement::of);
    let mut first = None;
    if verified.session.is_live() {
        judge.request(Urgency::Pressing);
    } else {
        // It may be damaged, and read only because the user insists.
        let judged = verified.clone();
        first = Some(thread::spawn(move || Judgement::of(&Database::open([judged])?)));
    }
    loop {
        if !stream.position.ended {
            let entries = stream.poll()?;
            // The first answer covers what was there already.
            let is_new = entries.last().is_some_and(|it| it.seq >= verified.report.events);
            stream.urgency.filter(|_| is_new).into_iter().for_each(|it| judge.request(it));
            // In small steps, as the drawing thread waits for the same lock.
            entries.chunks(512).for_each(|entries| shared.change(|model| model.add(entries)));
            if let Some(warning) = stream.warnings.drain(..).next_back() {
                shared.change(|model| model.warning = Some(warning));
            }
            if stream.position.ended {
                if first.is_none() && verified.report.close.is_none() {
                    judge.request(Urgency::Pressing);
                }
                shared.change(|model| model.verdict = stream.verified().report.verdict);
            }
        }
        let first = first.take_if(|it| it.is_finished()).and_then(|it| it.join().ok());
        match first.or_else(|| judge.latest()) {
            Some(Ok(Judgement { lines, findings, story, grants })) => shared.change(|model| {
                model.add(&stream.add_findings(findings));
                model.telling.judge(story, lines);
                model.grants = grants;
            }),
            Some(Err(error)) => {
                shared.change(|model| model.warning = Some(format!("cannot judge it: {error:#}")));
            }
            None if stream.is_idle || stream.position.ended => thread::sleep(FRAME / 4),
            None => {}
        }
    }
}

fn show(terminal: &mut DefaultTerminal, shared: &Shared) -> Result<()> {
    let (mut controls, mut layout) = (Controls::default(), story::Layout::default());
    let mut shown = shared.lock().clone();
    let mut has_input = true;
    loop {
        if shared.has_changed.swap(false, Ordering::SeqCst) || has_input {
            let latest = shared.lock();
            // A pause must not hide that the record can no longer be trusted.
            if !controls.is_paused || latest.failure != shown.failure {
                shown.clone_from(&latest);
            }
            let unseen = latest.count - shown.count;
            drop(latest);
            terminal
                .draw(|frame| draw::screen(frame, &shown, &mut controls, &mut layout, unseen))?;
        }
        has_input = false;
        while event::poll(if has_input { Duration::ZERO } else { FRAME })? {
            if let Event::Key(key) = event::read()?
                && key.kind != KeyEventKind::Release
                && controls.press(key, &shown).is_break()
            {
                return Ok(());
            }
            has_input = true;
        }
    }
}
