//! One session, wherever it came from: its identity and its verdict.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::reader::Store;
use super::source::Source;
use super::{layout, ownership};
use crate::event::session::{Command, Host, User};
use crate::format::{
    self, Depth, Ending, Evidence, Form, Head, Header, Id, Lines, Reader, Report, Verdict, Witness,
};

/// One that is in a folder holds no descriptor, so any number can be kept.
#[derive(Clone)]
pub struct Session {
    store: Store,
    pub(super) source: Source,
    /// The id under which the store keeps it. A copy elsewhere has none.
    filed_as: Option<Id>,
    header: Option<Header>,
    intro: Intro,
}

/// The lines of block 0 that say whose session it is. A bundle may withhold them.
#[derive(Clone, Debug, Default)]
pub struct Intro {
    pub host: Option<Host>,
    pub user: Option<User>,
    pub command: Option<Command>,
}

impl Store {
    /// The sessions that the caller can read, oldest first. Only block 0 of each is read.
    pub fn sessions(&self) -> Result<Vec<Session>> {
        let mut sessions: Vec<_> =
            self.ids()?.into_iter().flat_map(|id| self.session(id)).collect();
        // By counter, which a step of the clock cannot reorder.
        sessions.sort_by_key(|session| session.header().map(|it| (it.counter, it.started)));
        Ok(sessions)
    }

    pub fn session(&self, id: Id) -> Result<Session> {
        Session::open(self, Source::Folder(self.folder(id)), Some(id))
    }
}

impl Session {
    pub(super) fn open(store: &Store, source: Source, filed_as: Option<Id>) -> Result<Self> {
        let (store, intro) = (store.clone(), Intro::default());
        let mut session = Self { store, source, filed_as, header: None, intro };
        let mut reader = Reader::new(session.ledger()?, session.form());
        // Damage is for the verdict to report.
        if let Ok(Some(block)) = reader.next_block()
            && let Ok(lines) = block.lines()
        {
            session.header = reader.header().cloned();
            session.intro = Intro {
                host: first(&lines, "host"),
                user: first(&lines, "user"),
                command: first(&lines, "command"),
            };
        }
        Ok(session)
    }

    /// Zero only for a copy whose block 0 is damaged.
    pub fn id(&self) -> Id {
        self.filed_as.or(self.header.as_ref().map(|header| header.session)).unwrap_or(Id::ZERO)
    }

    /// Whether this is the store's own session, and not a copy or a bundle.
    pub fn is_filed(&self) -> bool {
        self.filed_as.is_some()
    }

    /// Absent if block 0 is damaged.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn intro(&self) -> &Intro {
        &self.intro
    }

    pub fn name(&self) -> Option<&str> {
        self.intro.command.as_ref()?.name.as_deref()
    }

    /// For a bundle, or a ledger by itself, that file.
    pub fn folder(&self) -> &Path {
        self.source.path()
    }

    /// Opens a file that is stored beside the ledger. Check it against the line that names it.
    pub fn side_file(&self, name: &str) -> io::Result<File> {
        self.source.side_file(name)
    }

    pub fn is_live(&self) -> bool {
        self.ledger().is_ok_and(|ledger| ownership::is_live(&ledger))
    }

    /// Reaches a verdict. A closed ledger is not decompressed.
    pub fn check(&self) -> Result<Report> {
        self.check_against(&[], Depth::Seals)
    }

    pub fn check_against(&self, anchors: &[Witness], depth: Depth) -> Result<Report> {
        let ledger = self.ledger()?;
        let logged = self.filed_as.into_iter().flat_map(|id| self.store.entries(id));
        let logged = logged.filter_map(|entry| entry.act.mark());
        let logged = logged.map(|mark| Witness { mark, is_anchor: false });
        let evidence = Evidence {
            keys: self.store.keys(),
            witnesses: logged.chain(anchors.iter().copied()).collect(),
            live: ownership::is_live(&ledger),
            ending: self.ending(),
            filed_as: self.filed_as,
        };
        let mut report = format::verify(&ledger, self.form(), &evidence, depth)
            .with_context(|| format!("cannot verify {}", self.folder().display()))?;
        if let (Verdict::Untrusted, Some(why)) = (report.verdict, self.store.key_fault()) {
            report.detail = format!("{} ({why})", report.detail);
        }
        Ok(report)
    }

    /// The stored bytes, which nothing has checked.
    pub fn ledger(&self) -> Result<File> {
        self.source.ledger()
    }

    pub fn form(&self) -> Form {
        self.source.form()
    }

    fn ending(&self) -> Ending {
        let mut bytes = Vec::new();
        match self.side_file(layout::HEAD).and_then(|file| file.take(512).read_to_end(&mut bytes)) {
            Ok(_) => Head::parse(&bytes).map_or(Ending::NoHead, Ending::Head),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ending::UnreadableHead,
            Err(_) => Ending::NoHead,
        }
    }
}

fn first<T: DeserializeOwned>(lines: &Lines, kind: &str) -> Option<T> {
    serde_json::from_str(lines.of_kind(kind).next()?).ok()
}
