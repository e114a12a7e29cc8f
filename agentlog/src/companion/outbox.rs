//! Delivers things in order on a thread of its own, tries again, and tells the keeper of failures.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use agentlog_ledger::event::session::Warning;
use agentlog_ledger::wording::count;
use agentlog_sys::channel::Channel;
use anyhow::Result;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// How long it goes on trying once nothing more can come.
const LINGER: Duration = Duration::from_secs(60);

/// The way to have a warning sealed.
#[derive(Clone)]
pub struct Keeper(Arc<Mutex<Channel>>);

impl Keeper {
    pub fn new(reports: Channel) -> Self {
        Self(Arc::new(Mutex::new(reports)))
    }

    /// Deliveries go on if the keeper has gone.
    pub fn warn(&self, code: &'static str, message: String) {
        let reports = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let _ = reports.send(&Warning { code: code.into(), message });
    }
}

/// Somewhere that things go.
pub trait Recipient: Send + 'static {
    type Item: Send + 'static;
    /// What an item is called.
    const NOUN: &str;
    /// The codes of the warnings that deliveries fail, and that they work again.
    const CODES: [&str; 2];
    /// Whether the newest item stands for all those before it.
    const IS_CUMULATIVE: bool = false;

    /// Neither this nor an error may quote the settings, as the session's user can read them.
    fn name(&self) -> String;
    fn deliver(&mut self, item: &Self::Item) -> Result<()>;
}

pub struct Outbox<T> {
    items: Sender<T>,
    thread: JoinHandle<()>,
}

impl<T: Send + 'static> Outbox<T> {
    pub fn open<R: Recipient<Item = T>>(recipient: R, keeper: &Keeper) -> Self {
        let ((items, inbox), keeper) = (mpsc::channel(), keeper.clone());
        Self { items, thread: thread::spawn(move || serve(recipient, &inbox, &keeper)) }
    }

    pub fn post(&self, item: T) {
        let _ = self.items.send(item);
    }

    /// Waits until each has delivered all that it has, or has given up.
    pub fn close(outboxes: impl IntoIterator<Item = Self>) {
        let threads: Vec<_> = outboxes.into_iter().map(|it| it.thread).collect();
        threads.into_iter().for_each(|thread| drop(thread.join()));
    }
}

fn serve<R: Recipient>(mut recipient: R, inbox: &Receiver<R::Item>, keeper: &Keeper) {
    let (name, noun, [failed, recovered]) = (recipient.name(), R::NOUN, R::CODES);
    let (mut waiting, mut pause, mut deadline) = (VecDeque::new(), None, None);
    loop {
        if waiting.is_empty() {
            let Ok(item) = inbox.recv() else { return };
            waiting.push_back(item);
        }
        if R::IS_CUMULATIVE && pause.is_some() {
            waiting.drain(..waiting.len() - 1);
        }
        let Err(error) = recipient.deliver(&waiting[0]) else {
            waiting.pop_front();
            if pause.take().is_some() {
                keeper.warn(recovered, format!("{noun}s through {name} work again"));
            }
            continue;
        };
        if pause.is_none() {
            keeper.warn(failed, format!("{noun}s through {name} are failing: {error:#}"));
        }
        let next = pause.map_or(FIRST_RETRY, |pause| LAST_RETRY.min(pause * 2));
        let retry = Instant::now() + *pause.insert(next);
        while let Some(left) = retry.checked_duration_since(Instant::now()) {
            match inbox.recv_timeout(left) {
                Ok(item) => waiting.push_back(item),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected)
                    if retry < *deadline.get_or_insert(Instant::now() + LINGER) =>
                {
                    thread::sleep(left);
                }
                Err(RecvTimeoutError::Disconnected) => {
                    let lost = count(waiting.len() as u64, noun);
                    return keeper
                        .warn(failed, format!("gave up on {lost} through {name}: {error:#}"));
                }
            }
        }
    }
}
