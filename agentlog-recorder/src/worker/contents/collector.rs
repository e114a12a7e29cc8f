//! Joins the drain thread to the two threads that read files, so that no disk can hold it up.

use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::time::{Duration, Instant};
use std::{io, mem};

use agentlog_agents::sensitive::may_be_watched;
use agentlog_ledger::event::harm::{Orphan, Repository, Statement};
use agentlog_ledger::event::kernel::Event;
use agentlog_ledger::event::text::AddedLines;
use agentlog_ledger::event::version::{Missed, Moment, Script, Snapshot, Version};
use agentlog_ledger::event::{ProcessId, Time};
use agentlog_ledger::text::{from_bytes, from_os, to_bytes};
use agentlog_sys::clock::Clock;

use super::disk::{as_path, wall};
use super::interpreters::{Interpreters, Sighting};
use super::rules::Rules;
use super::scripts::Scripts;
use super::spawn;
use super::statements::{self, Clients};
use super::storage::Storage;
use super::touches::{Touches, Watcher};
use super::watched::Watched;
use super::watched_places;
use super::workspace::{self, Workspace};
use crate::worker::{Context, Lines, Observer};

/// Longer than a snapshot takes to give up by itself, which it cannot on a disk that hangs.
const PATIENCE: Duration = workspace::PATIENCE.saturating_add(Duration::from_secs(5));
const START_BUDGET: u64 = 1 << 30;
const SCRIPTS_BUDGET: u64 = 64 << 20;
const WATCHED_BUDGET: u64 = 64 << 20;
/// Below the drain, yet above the agent, which a script must be caught from.
const SCRIPTS_NICENESS: i32 = -5;
const WAITING_SNAPSHOTS: usize = 4;
const WAITING_LINES: usize = 1024;

pub struct Collector {
    clock: Clock,
    watcher: Watcher,
    interpreters: Interpreters,
    clients: Clients,
    /// `None` if the start took too long, so that there is nothing to compare with.
    requests: Option<SyncSender<Request>>,
    /// Dropped to end the scripts thread.
    sightings: Option<SyncSender<Sighting>>,
    /// The calls after which there was no room to ask for a snapshot.
    missed_calls: Vec<String>,
    found: Receiver<Found>,
}

struct Request {
    touches: Touches,
    /// The tool call that ended, and when. The last request has none.
    call: Option<(Time, String)>,
}

enum Found {
    Snapshot(Snapshot),
    Version(Option<ProcessId>, Version),
    Script(Time, ProcessId, Script),
    AddedLines(ProcessId, AddedLines),
    Statement(Time, ProcessId, Statement),
    Repository(Repository),
    Orphan(Orphan),
}

impl Collector {
    /// Begins to copy the workspace.
    pub fn start(context: &Context, store: &Path) -> io::Result<Self> {
        let (sender, found) = mpsc::sync_channel(WAITING_LINES);
        Ok(Self {
            clock: context.clock,
            watcher: Watcher::new(&from_os(&context.cwd)),
            interpreters: Interpreters::default(),
            clients: Clients::default(),
            requests: Some(follow_workspace(context, store, sender.clone())?),
            sightings: Some(follow_scripts(context, store, sender)?),
            missed_calls: Vec::new(),
            found,
        })
    }

    /// Call this while the agent is held. With a tree that is running, the drain cannot wait.
    pub fn wait_for_copy(&mut self, lines: &mut Lines) {
        if let Ok(start) = self.found.recv_timeout(PATIENCE) {
            self.seal(start, lines);
        } else {
            // What the thread copies from now on may already be the agent's work.
            self.requests = None;
            self.seal_missed(Moment::Start, None, lines);
        }
    }

    fn seal(&self, found: Found, lines: &mut Lines) {
        match found {
            Found::Snapshot(_) if self.requests.is_none() => {}
            Found::Snapshot(snapshot) => {
                if let Some(reason @ Missed::UserMount) = snapshot.missed {
                    let why = reason.explain();
                    lines.warn(
                        "workspace_unreadable",
                        format!("no version of the workspace's files is kept: {why}"),
                    );
                }
                lines.seal(self.clock.now(), None, &snapshot);
            }
            Found::Version(process, version) => lines.seal(self.clock.now(), process, &version),
            Found::AddedLines(process, added) => {
                lines.seal(self.clock.now(), Some(process), &added)
            }
            Found::Script(time, process, script) => lines.seal(time, Some(process), &script),
            Found::Statement(time, process, it) => lines.seal(time, Some(process), &it),
            Found::Repository(repository) => lines.seal(self.clock.now(), None, &repository),
            Found::Orphan(orphan) => lines.seal(self.clock.now(), None, &orphan),
        }
    }

    fn seal_missed(&self, moment: Moment, call: Option<String>, lines: &mut Lines) {
        let snapshot = Snapshot { moment, call, missed: Some(Missed::Busy), ..Snapshot::default() };
        lines.seal(self.clock.now(), None, &snapshot);
    }

    /// If there is no room, the touches are kept for the next request.
    fn request(&mut self, call: Option<(Time, String)>) -> bool {
        let Some(requests) = &self.requests else { return false };
        let request = Request { touches: mem::take(&mut self.watcher.touches), call };
        match requests.try_send(request) {
            Ok(()) => true,
            Err(TrySendError::Full(request) | TrySendError::Disconnected(request)) => {
                self.watcher.touches = request.touches;
                false
            }
        }
    }
}

impl Observer for Collector {
    fn event(&mut self, event: &Event, lines: &mut Lines) {
        self.watcher.watch(event);
        let given = self.clients.watch(event);
        if let (Some(sighting), Some(sightings)) =
            (self.interpreters.watch(event).or(given), &self.sightings)
            && let Err(TrySendError::Full(Sighting::Run { path, time, process, .. })) =
                sightings.try_send(sighting)
        {
            let script = Script { path, content: Missed::Busy.into(), stale: false };
            lines.seal(time, Some(process), &script);
        }
    }

    fn call_ended(&mut self, time: Time, call: &str) {
        self.watcher.settle(time);
        if !self.request(Some((time, call.into()))) {
            self.missed_calls.push(call.into());
        }
    }

    fn tick(&mut self, lines: &mut Lines) {
        self.watcher.settle(Time::MAX);
        for call in mem::take(&mut self.missed_calls) {
            self.seal_missed(Moment::ToolCall, Some(call), lines);
        }
        self.found.try_iter().take(WAITING_LINES).for_each(|found| self.seal(found, lines));
    }

    fn finish(&mut self, lines: &mut Lines) {
        self.tick(lines);
        self.sightings = None;
        // A snapshot may be under way, and the last one comes after it.
        let deadline = Instant::now() + PATIENCE + workspace::PATIENCE;
        let (mut has_asked, mut has_ended) = (false, false);
        while Instant::now() < deadline {
            has_asked = has_asked || self.request(None);
            match self.found.recv_timeout(Duration::from_millis(50)) {
                Ok(found) => {
                    has_ended |= matches!(&found, Found::Snapshot(it) if it.moment == Moment::End);
                    self.seal(found, lines);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        if !has_ended {
            self.seal_missed(Moment::End, None, lines);
        }
    }
}

fn follow_workspace(
    context: &Context,
    store: &Path,
    found: SyncSender<Found>,
) -> io::Result<SyncSender<Request>> {
    let (sender, requests) = mpsc::sync_channel::<Request>(WAITING_SNAPSHOTS);
    let storage = Storage::new(context.files.clone(), context.scrubber.clone(), START_BUDGET)?;
    let (root, clock) = (context.cwd.as_os_str().as_bytes().to_vec(), context.clock);
    let (home, store) = (context.user.home.as_deref().map(to_bytes), store.to_owned());
    let scrubbed = Storage::new(context.files.clone(), context.scrubber.clone(), WATCHED_BUDGET)?;
    let home_text = context.user.home.clone().unwrap_or_default();
    let mut watched = Watched::new(scrubbed, context.scrubber.clone(), home_text);
    spawn("workspace", 0, move || {
        let home = home.map(|home| real(as_path(&home)).into_os_string().into_vec());
        let rules = Rules::new(&root, home.as_deref(), real(&store).as_os_str().as_bytes());
        // A send fails only once the recording is over.
        let report = |process, version| drop(found.send(Found::Version(process, version)));
        let places = watched_places::existing(home.as_deref().map(as_path), as_path(&root));
        places.into_iter().for_each(|path| watched.note(from_os(path)));
        let (mut workspace, start) = Workspace::start(root, rules, storage, report);
        let inner = workspace.paths().map(from_bytes).filter(|path| may_be_watched(path));
        inner.for_each(|path| watched.note(path.into()));
        let _ = found.send(Found::Snapshot(start));
        workspace.git.at_start().for_each(|line| drop(found.send(Found::Repository(line))));
        for Request { mut touches, call } in requests {
            let report = |process, added| drop(found.send(Found::AddedLines(process, added)));
            watched.compare(mem::take(&mut touches.watched), call.is_none(), report);
            let (ended, call) = call.unzip();
            let moment = if call.is_some() { Moment::ToolCall } else { Moment::End };
            let snapshot = workspace.snapshot(touches, ended.map(|time| wall(clock, time)));
            let _ = found.send(Found::Snapshot(Snapshot { moment, call, ..snapshot }));
            if moment == Moment::End {
                for (repository, orphans) in workspace.git.at_end() {
                    let lines = orphans.into_iter().map(Found::Orphan);
                    lines
                        .chain([Found::Repository(repository)])
                        .for_each(|it| drop(found.send(it)));
                }
                return;
            }
        }
    })?;
    Ok(sender)
}

fn follow_scripts(
    context: &Context,
    store: &Path,
    found: SyncSender<Found>,
) -> io::Result<SyncSender<Sighting>> {
    let (sender, sightings) = mpsc::sync_channel(WAITING_LINES);
    let storage = Storage::new(context.files.clone(), context.scrubber.clone(), SCRIPTS_BUDGET)?;
    let (clock, scrubber) = (context.clock, context.scrubber.clone());
    let mut scripts = Scripts::new(context.cwd.clone(), real(store), wall(clock, 0), storage);
    spawn("scripts", SCRIPTS_NICENESS, move || {
        for sighting in sightings {
            match sighting {
                Sighting::Written(path) => scripts.hold(path),
                Sighting::Replaced(path) => scripts.release(&path),
                Sighting::Run { path, time, process, client } => {
                    if let Some(script) = scripts.capture(path.clone(), wall(clock, time)) {
                        let _ = found.send(Found::Script(time, process, script));
                    }
                    let text = || scripts.text(&path);
                    for line in statements::find(&path, client.as_deref(), text, &scrubber) {
                        let _ = found.send(Found::Statement(time, process, line));
                    }
                }
            }
        }
    })?;
    Ok(sender)
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
