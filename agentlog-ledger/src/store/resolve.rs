//! Finds the session that a `SESSION` argument means, whatever an agent has recorded or planted.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Result, anyhow, bail};

use super::log::Act;
use super::nesting::{Nesting, Tie};
use super::reader::Store;
use super::session::Session;
use super::source::Source;
use crate::format::Id;
use crate::text;
use crate::wording::{count, warn};

/// A name that is shorter than this often begins some id by chance.
const TELLING_PREFIX: usize = 4;

impl Store {
    /// Takes `last`, an id or the start of one, a name, or the path of a session or a bundle.
    ///
    /// An agent can plant a file, and name a session that it starts. So an id comes before a file,
    /// an inner session comes after all else, and what is still in doubt is an error.
    pub fn resolve(&self, wanted: &str) -> Result<Session> {
        if wanted == "last" {
            return self.last();
        }
        let path = Path::new(wanted);
        let is_spelt_as_path = ["/", "./", "../"].iter().any(|start| wanted.starts_with(start));
        if is_spelt_as_path && path.exists() {
            return self.at_path(path);
        }
        let mut ids = self.ids_starting(wanted)?;
        // No name may hide an id as it is printed.
        if let [id] = ids[..]
            && wanted.starts_with(&id.short())
        {
            return self.filed(id, wanted);
        }
        let sessions = self.sessions()?;
        let named = sessions.iter().filter(|session| session.name() == Some(wanted));
        let mut named: Vec<_> = named.map(Session::id).collect();
        let is_file = ids.is_empty() && Source::is_at(path);
        if ids.len() + named.len() + usize::from(is_file) > 1 {
            let mut nesting = Nesting::new(self, &sessions);
            let outer_ids: Vec<_> =
                ids.iter().copied().filter(|id| !nesting.is_inner(*id)).collect();
            let outer_name = named.iter().copied().rfind(|id| !nesting.is_inner(*id));
            if is_file || !outer_ids.is_empty() || outer_name.is_some() {
                (ids, named) = (outer_ids, Vec::from_iter(outer_name));
            }
        }
        match (named.last().copied(), &ids[..]) {
            // A copy of the session itself leaves no doubt.
            (Some(named), [])
                if is_file && !self.at_path(path).is_ok_and(|it| it.id() == named) =>
            {
                bail!(
                    "`{wanted}` is both a file and the name of session {0}; write ./{wanted} or {0}",
                    named.short()
                )
            }
            (Some(named), ids) => self.named(named, ids, wanted),
            (None, [id]) => self.filed(*id, wanted),
            (None, []) if path.exists() => self.at_path(path),
            (None, []) => Err(self.unknown(wanted)),
            (None, ids) => bail!("{} sessions start with {wanted}; give more of the id", ids.len()),
        }
    }

    /// Those that are present, or else those that only the log remembers.
    fn ids_starting(&self, start: &str) -> Result<Vec<Id>> {
        let matches = |id: &Id| !start.is_empty() && id.to_string().starts_with(start);
        let mut ids: BTreeSet<_> = self.ids()?.into_iter().filter(matches).collect();
        ids.extend(start.parse::<Id>().ok().filter(|id| self.folder(*id).exists()));
        if ids.is_empty() {
            ids.extend(self.log().acts().filter_map(Act::session).filter(matches));
        }
        Ok(ids.into_iter().collect())
    }

    fn filed(&self, id: Id, wanted: &str) -> Result<Session> {
        if self.folder(id).exists() { self.session(id) } else { Err(self.unknown(wanted)) }
    }

    /// The session that has this name, unless the name could as well be one of `ids`.
    fn named(&self, named: Id, ids: &[Id], wanted: &str) -> Result<Session> {
        if let Some(other) = ids.iter().find(|id| **id != named) {
            let both =
                format!("`{wanted}` is both the name of session {named} and the start of {other}");
            if wanted.len() >= TELLING_PREFIX {
                bail!("{both}; give one of those ids");
            }
            warn(&format!("{both}; it was taken as the name"));
        }
        self.session(named)
    }

    fn last(&self) -> Result<Session> {
        self.warn_of_deletions()?;
        let sessions = self.sessions()?;
        // A session too damaged to say where it began must not be passed over in silence.
        let newest_logged =
            self.log().acts().filter_map(Act::mark).filter(|it| it.index == 0).last();
        let is_newest = |it: &Session| newest_logged.is_some_and(|mark| mark.session == it.id());
        if let Some(damaged) = sessions.iter().find(|it| it.header().is_none() && is_newest(it)) {
            return Ok(damaged.clone());
        }
        let here = text::from_os(std::env::current_dir().unwrap_or_default());
        let began_here =
            |it: &&Session| it.intro().command.as_ref().is_some_and(|it| it.cwd == here);
        let (near, far): (Vec<_>, Vec<_>) = sessions.iter().rev().partition(began_here);
        let preferred = [near, far].concat();
        let mut nesting = Nesting::new(self, &sessions);
        let Some(at) = preferred.iter().position(|it| !nesting.is_inner(it.id())) else {
            return self.none_readable();
        };
        tell_of_others(preferred[at], &preferred[..at], &mut nesting);
        let is_close = |it: &&Session| {
            let cwd = it.intro().command.as_ref().map(|it| Path::new(&it.cwd));
            cwd.is_some_and(|cwd| cwd.starts_with(&here) || Path::new(&here).starts_with(cwd))
        };
        let newer = sessions.iter().rev().take_while(|it| it.id() != preferred[at].id());
        if let Some(newer) = newer.filter(is_close).find(|it| !nesting.is_inner(it.id())) {
            warn(&format!(
                "`last` is {}, which began in this folder. Session {} is newer, and began in a \
                 folder above or below it",
                preferred[at].id().short(),
                newer.id().short()
            ));
        }
        Ok(preferred[at].clone())
    }

    fn none_readable(&self) -> Result<Session> {
        let store = self.path().display();
        match self.ids()?.first() {
            Some(id) if fs::read_dir(self.folder(*id)).is_ok() => self.session(*id),
            Some(_) => bail!("you cannot read any session in {store}; try with sudo"),
            None => {
                bail!("there is no session in {store}; record one with `agentlog run -- COMMAND`")
            }
        }
    }

    fn at_path(&self, path: &Path) -> Result<Session> {
        let source = Source::at(path)?;
        let id = source.path().file_name().and_then(|name| name.to_str()?.parse().ok());
        let is_filed =
            |id: &Id| self.folder(*id).canonicalize().is_ok_and(|it| it == source.path());
        let filed_as = id.filter(is_filed);
        Session::open(self, source, filed_as)
    }

    fn unknown(&self, wanted: &str) -> anyhow::Error {
        let pruned = self.log().acts().filter(|act| matches!(act, Act::Tombstone { .. }));
        let mut pruned = pruned.filter_map(Act::session).filter(|_| !wanted.is_empty());
        if let Some(id) = pruned.find(|id| id.to_string().starts_with(wanted)) {
            return anyhow!("session {id} was pruned; `agentlog verify {}` says when", id.short());
        }
        anyhow!(
            "no session matches `{wanted}` in {}; `agentlog sessions` lists them",
            self.path().display()
        )
    }
}

/// Says which sessions `last` did not mean although they are newer, and who may have started it.
fn tell_of_others(last: &Session, passed_over: &[&Session], nesting: &mut Nesting) {
    let own = nesting.inside(last).iter().filter(|(_, tie)| *tie > Tie::HandedOff);
    let mut inner: Vec<_> = own.rev().map(|(id, _)| *id).collect();
    let others: Vec<_> =
        passed_over.iter().map(|it| it.id()).filter(|id| !inner.contains(id)).collect();
    inner.extend(others);
    let short = last.id().short();
    if let Some((first, more)) = inner.split_first()
        && let Some((outer, tie)) = nesting.outer_of(*first)
    {
        let was = if tie == Tie::Inside { "was" } else { "may have been" };
        let more = match more.len() {
            0 => String::new(),
            more => format!(", and {} too", count(more as u64, "other inner session")),
        };
        warn(&format!(
            "`last` is {short}. It passes over session {}, which {was} started inside {}{more}",
            first.short(),
            outer.short()
        ));
    }
    if let Some((outer, _)) = nesting.outer_of(last.id()) {
        warn(&format!(
            "`last` is {short}. Session {} was running and had handed work to a service, so it \
             could have started this one",
            outer.short()
        ));
    }
}
