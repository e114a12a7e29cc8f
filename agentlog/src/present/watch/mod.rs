//! The full-screen view of a session. One thread reads the ledger and another draws, so that a
//! flood of events never delays a key.

mod controls;
mod draw;
mod model;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use agentlog_ledger::event::Group;
use agentlog_ledger::store::Verified;
use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};

use self::controls::Controls;
use self::model::{Grant, Model};
use super::timeline::{Entry, FilterArgs, Position, Stream, StreamOptions};
use crate::analysis::{Database, Refresher, sql};

const FRAME: Duration = Duration::from_millis(100);

/// Shows a session until the user quits. Fails if it turned out to be damaged.
pub fn watch(verified: Verified) -> Result<()> {
    let (model, has_quit) = (Mutex::new(Model::new(&verified)), AtomicBool::new(false));
    let mut terminal = ratatui::try_init().context("cannot take over the terminal")?;
    let shown = thread::scope(|scope| {
        scope.spawn(|| {
            if let Err(error) = follow(verified, &model, &has_quit) {
                lock(&model).failure = Some(format!("{error:#}"));
            }
        });
        let shown = show(&mut terminal, &model);
        has_quit.store(true, Ordering::Relaxed);
        // The terminal may be gone, and then there is nothing to put back.
        let _ = ratatui::try_restore();
        shown
    });
    lock(&model).failure.take().map_or(shown, |failure| Err(anyhow::Error::msg(failure)))
}

fn follow(verified: Verified, model: &Mutex<Model>, has_quit: &AtomicBool) -> Result<()> {
    let grants = Refresher::start(verified.session.clone(), grants);
    grants.request();
    let filter = FilterArgs::default();
    let options = StreamOptions { filter, follow: true, findings: true, bookkeeping: false };
    let mut stream = Stream::open(verified, &options, Position::default())?;
    while !has_quit.load(Ordering::Relaxed) {
        if !stream.position.ended {
            let entries = stream.poll()?;
            if entries.iter().any(may_change_grants) {
                grants.request();
            }
            // In small steps, as the drawing thread waits for the same lock.
            entries.chunks(512).for_each(|entries| lock(model).add(entries));
            let mut model = lock(model);
            model.verdict = stream.verified().report.verdict;
            model.warning = stream.warnings.drain(..).next_back().or(model.warning.take());
        }
        match grants.latest() {
            Some(Ok(grants)) => lock(model).grants = grants,
            Some(Err(error)) => lock(model).warning = Some(format!("no grants: {error:#}")),
            None if stream.is_idle || stream.position.ended => thread::sleep(FRAME / 4),
            None => {}
        }
    }
    Ok(())
}

fn may_change_grants(entry: &Entry) -> bool {
    matches!(entry.group(), Some(Group::Authority | Group::Tool | Group::Claim))
}

fn grants(database: &Database) -> Result<Vec<Grant>> {
    database.all(sql!("read/grants"), ())
}

fn show(terminal: &mut DefaultTerminal, model: &Mutex<Model>) -> Result<()> {
    let mut controls = Controls::default();
    let mut shown = lock(model).clone();
    loop {
        let latest = lock(model);
        // A pause must not hide that the record can no longer be trusted.
        if !controls.is_paused || latest.failure != shown.failure {
            shown.clone_from(&latest);
        }
        let unseen = latest.count - shown.count;
        drop(latest);
        terminal.draw(|frame| draw::screen(frame, &shown, &mut controls, unseen))?;
        let mut patience = FRAME;
        while event::poll(patience)? {
            if let Event::Key(key) = event::read()?
                && key.kind != KeyEventKind::Release
                && controls.press(key, &shown).is_break()
            {
                return Ok(());
            }
            patience = Duration::ZERO;
        }
    }
}

fn lock(model: &Mutex<Model>) -> MutexGuard<'_, Model> {
    model.lock().unwrap_or_else(PoisonError::into_inner)
}
