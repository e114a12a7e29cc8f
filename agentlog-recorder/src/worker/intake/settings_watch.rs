//! Seals an agent's settings at the start, and again whenever they change.
//!
//! The kernel shows a file being opened for writing but not being closed, so a file that was
//! touched is looked at on every tick for a while, and all of them now and then.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use agentlog_agents::Agent;
use agentlog_agents::places::Places;
use agentlog_agents::settings;
use agentlog_ledger::event::authority::{Matcher, Rule, Settings};
use agentlog_ledger::event::file::{Location, Operation};
use agentlog_ledger::event::kernel::{Event, Fact};
use agentlog_ledger::event::{ProcessId, Time};
use agentlog_ledger::text::from_edited;
use agentlog_patterns::scrub::Scrubber;

use crate::worker::Lines;

const SECOND: Time = 1_000_000_000;
/// A file that does not parse, or is empty, may only be half written.
const SETTLING: Time = SECOND / 4;
const MAX_FILES: usize = 512;

pub struct SettingsWatch {
    places: Places,
    scrubber: Arc<Scrubber>,
    /// Every place that any agent takes settings from. None is read until it matters.
    sources: Vec<Source>,
    agents: Vec<&'static Agent>,
    files: BTreeMap<PathBuf, Watched>,
    next_sweep: Time,
    /// The agent is in a container, so the host's files for all users are not the ones that it reads.
    is_contained: bool,
}

struct Source {
    agent: &'static Agent,
    path: PathBuf,
    /// As the kernel would name it.
    real: String,
}

struct Watched {
    agent: &'static Agent,
    /// The inode, size and change time that were last read.
    stamp: Option<(u64, u64, i64, i64)>,
    fingerprint: Option<String>,
    rules: Vec<Rule>,
    writer: Option<(ProcessId, Time)>,
}

impl SettingsWatch {
    pub fn new(places: Places, scrubber: Arc<Scrubber>, is_contained: bool) -> Self {
        let source = |agent, path: PathBuf| Source { agent, real: real_path(&path), path };
        let of = |agent: &'static Agent| {
            agent.sources(&places, !is_contained).into_iter().map(move |path| source(agent, path))
        };
        let sources = agentlog_agents::ALL.iter().copied().flat_map(of).collect();
        Self {
            places,
            scrubber,
            sources,
            agents: Vec::new(),
            files: BTreeMap::new(),
            next_sweep: 0,
            is_contained,
        }
    }

    /// `started` is the agent's process and its start, unless the session's command is the agent.
    pub fn seal_arguments(
        &self,
        agent: &'static Agent,
        arguments: &[String],
        started: Option<(ProcessId, Time)>,
        lines: &mut Lines,
    ) {
        let rules =
            scrubbed((agent.settings.rules_in_arguments)(arguments, &self.places), &self.scrubber);
        if !rules.is_empty() {
            let (path, revoked) = ("command line".to_owned(), Vec::new());
            let line = Settings {
                agent: agent.name.into(),
                path,
                fingerprint: None,
                changed: None,
                rules,
                revoked,
                error: None,
            };
            let (process, time) = started.unzip();
            lines.seal(time.unwrap_or(0), process, &line);
        }
    }

    /// Starts on an agent's files, once the agent is known to be running.
    pub fn include(
        &mut self,
        agent: &'static Agent,
        system_wide: bool,
        now: Time,
        lines: &mut Lines,
    ) {
        if self.agents.contains(&agent) {
            return;
        }
        self.agents.push(agent);
        for path in agent.settings_files(&self.places, system_wide && !self.is_contained) {
            if !self.files.contains_key(&path) {
                let mut file = Watched::new(agent);
                if let Some(line) = file.look(&path, &self.places, &self.scrubber, true) {
                    lines.seal(now, None, &line);
                }
                self.files.insert(path, file);
            }
        }
    }

    pub fn event(&mut self, event: &Event) {
        let (first, second, moved) = match &event.fact {
            Fact::Open(open) if open.writes() && open.error.is_none() => (&open.file, None, false),
            Fact::Change(change) if change.error.is_none() => {
                let renamed = change.operation == Operation::Rename;
                let moved = renamed || change.operation == Operation::Symlink;
                (&change.file, change.target.as_ref().filter(|_| renamed), moved)
            }
            _ => return,
        };
        let Some(process) = event.process else { return };
        for location in [first].into_iter().chain(second) {
            self.touched(location, moved, (process, event.time));
        }
    }

    fn touched(&mut self, location: &Location, moved: bool, writer: (ProcessId, Time)) {
        let path =
            location.origin.as_ref().or(location.inferred.as_ref()).unwrap_or(&location.path);
        for source in &self.sources {
            let file = match (path.strip_prefix(&source.real), source.real.strip_prefix(path)) {
                (Some(""), _) => source.path.clone(),
                (Some(name), _)
                    if name.starts_with('/') && settings::is_rule_file(name.as_ref()) =>
                {
                    source.path.join(&name[1..])
                }
                // A whole folder was put in place, or taken away.
                (_, Some(below)) if moved && below.starts_with('/') => source.path.clone(),
                _ => continue,
            };
            if !settings::is_folder(&file)
                && (self.files.len() < MAX_FILES || self.files.contains_key(&file))
            {
                self.files.entry(file).or_insert_with(|| Watched::new(source.agent)).writer =
                    Some(writer);
            }
        }
    }

    pub fn tick(&mut self, now: Time, last: bool, lines: &mut Lines) {
        let sweep = last || now >= self.next_sweep;
        if sweep {
            self.next_sweep = now + SECOND;
            for &agent in &self.agents {
                for path in agent
                    .settings_files(&self.places, false)
                    .into_iter()
                    .take(MAX_FILES.saturating_sub(self.files.len()))
                {
                    self.files.entry(path).or_insert_with(|| Watched::new(agent));
                }
            }
        }
        for (path, file) in &mut self.files {
            let age = file.writer.map_or(Time::MAX, |(_, time)| now.saturating_sub(time));
            if (sweep || age < 2 * SECOND)
                && let Some(line) =
                    file.look(path, &self.places, &self.scrubber, last || age > SETTLING)
            {
                let writer = file.writer.filter(|_| age < 60 * SECOND);
                let changed = Some(writer.map_or(now, |(_, time)| time));
                lines.seal(now, writer.map(|(process, _)| process), &Settings { changed, ..line });
                // An old write does not explain the next change, which may come from outside.
                file.writer = file.writer.filter(|_| age < 2 * SECOND);
            } else if sweep
                && file.fingerprint.is_some()
                && file.stamp.is_some_and(|(_, size, ..)| size > 0)
            {
                file.writer = file.writer.filter(|_| age < 2 * SECOND);
            }
        }
    }
}

impl Watched {
    fn new(agent: &'static Agent) -> Self {
        Self { agent, stamp: None, fingerprint: None, rules: Vec::new(), writer: None }
    }

    /// Returns what changed since the last look, if anything did.
    fn look(
        &mut self,
        path: &Path,
        places: &Places,
        scrubber: &Scrubber,
        settled: bool,
    ) -> Option<Settings> {
        let stamp = path
            .metadata()
            .ok()
            .map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        if stamp == self.stamp {
            return None;
        }
        let (fingerprint, rules) = match settings::read(path) {
            Ok(bytes) if bytes.is_empty() && !settled => return None,
            Ok(bytes) => {
                let rules = (self.agent.settings.rules_in_file)(path, &from_edited(&bytes), places);
                (Some(scrubber.fingerprint(&bytes)), rules)
            }
            Err(error) if error.kind() == ErrorKind::NotFound => (None, Ok(Vec::new())),
            Err(error) => (None, Err(error.to_string())),
        };
        if rules.is_err() && !settled {
            return None;
        }
        self.stamp = stamp;
        if fingerprint == self.fingerprint && rules.is_ok() {
            return None;
        }
        self.fingerprint.clone_from(&fingerprint);
        // An agent takes no rule from a file that it cannot read.
        let error = rules.as_ref().err().cloned();
        let before =
            std::mem::replace(&mut self.rules, scrubbed(rules.unwrap_or_default(), scrubber));
        Some(Settings {
            agent: self.agent.name.into(),
            path: path.to_string_lossy().into_owned(),
            fingerprint,
            changed: None,
            rules: only_in(&self.rules, &before),
            revoked: only_in(&before, &self.rules),
            error,
        })
    }
}

fn only_in(rules: &[Rule], others: &[Rule]) -> Vec<Rule> {
    let key = |rule: &Rule| (rule.effect, rule.subject, rule.scope.clone());
    let mut seen: HashSet<_> = others.iter().map(key).collect();
    rules.iter().filter(|rule| seen.insert(key(rule))).cloned().collect()
}

/// A rule that held a secret loses its pattern, which would hold the secret too.
pub fn scrubbed(mut rules: Vec<Rule>, scrubber: &Scrubber) -> Vec<Rule> {
    for rule in &mut rules {
        let scope = scrubber.text(&rule.scope).into_owned();
        if scope != rule.scope {
            (rule.scope, rule.matcher) = (scope, Matcher::default());
        }
    }
    rules
}

/// Resolves as much of a path as exists.
fn real_path(path: &Path) -> String {
    let resolve = |base: &Path| Some(base.canonicalize().ok()?.join(path.strip_prefix(base).ok()?));
    let real = path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned());
    real.to_string_lossy().trim_end_matches('/').to_owned()
}
