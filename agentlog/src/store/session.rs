//! One session, wherever it came from: its identity, its verdict and its verified lines.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;

use super::resolve::Store;
use super::{layout, ownership};
use crate::event::session::{Command, Host, User};
use crate::event::text::printable;
use crate::ledger::{
    self, Depth, Ending, Evidence, Form, Head, Header, Id, Lines, Reader, Report, Salvage, Verdict,
    Witness,
};

/// Holds no descriptor, so any number can be kept.
#[derive(Clone)]
pub struct Session {
    store: Store,
    folder: PathBuf,
    form: Form,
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

impl Session {
    pub(super) fn in_folder(store: &Store, folder: PathBuf, filed_as: Option<Id>) -> Result<Self> {
        let (store, intro) = (store.clone(), Intro::default());
        let mut session = Self { store, folder, form: Form::Whole, filed_as, header: None, intro };
        let mut reader = session.reader()?;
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

    /// Absent if block 0 is damaged.
    pub fn header(&self) -> Option<&Header> {
        self.header.as_ref()
    }

    pub fn intro(&self) -> &Intro {
        &self.intro
    }

    pub fn name(&self) -> Option<&str> {
        self.intro.command.as_ref()?.name.as_deref()
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Opens a file that is stored beside the ledger. Check it against the line that names it.
    pub fn side_file(&self, name: &str) -> io::Result<File> {
        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(ErrorKind::NotFound.into());
        }
        layout::open(&self.folder.join(name))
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
        let mut report = ledger::verify(&ledger, self.form, &evidence, depth)
            .with_context(|| format!("cannot verify {}", self.folder.display()))?;
        if let (Verdict::Untrusted, Some(why)) = (report.verdict, self.store.distrust()) {
            report.detail = format!("{} ({why})", report.detail);
        }
        Ok(report)
    }

    /// Checks the session for a read command. Damaged data is refused unless `unverified`, and
    /// a doubt is printed as a warning.
    pub fn verified(self, unverified: bool) -> Result<Verified> {
        let report = self.check()?;
        let Report { verdict, detail, .. } = &report;
        let finding = format!("session {} is {verdict}: {detail}", self.id().short());
        if verdict.is_damaged() && !unverified {
            bail!(
                "{finding}\nrun `agentlog verify` on it, or pass --unverified to read what is left"
            );
        }
        if verdict.exit_code() == 1 {
            warn(&finding);
        }
        if let withheld @ 1.. = report.withheld.total() {
            warn(&format!(
                "this bundle withholds {withheld} lines; `agentlog verify` lists their kinds"
            ));
        }
        Ok(Verified { session: self, report })
    }

    fn reader(&self) -> Result<Reader> {
        Ok(Reader::new(self.ledger()?, self.form))
    }

    fn ledger(&self) -> Result<File> {
        let path = self.folder.join(layout::LEDGER);
        layout::open(&path).map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => {
                anyhow!("you may not read the session in {}; try with sudo", self.folder.display())
            }
            ErrorKind::NotFound => {
                anyhow!("{} is not a session: it has no {}", self.folder.display(), layout::LEDGER)
            }
            _ => anyhow!(error).context(format!("cannot open {}", path.display())),
        })
    }

    fn ending(&self) -> Ending {
        match layout::read(&self.folder.join(layout::HEAD), 512) {
            Ok(bytes) => Head::parse(&bytes).map_or(Ending::NoHead, Ending::Head),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => Ending::UnreadableHead,
            Err(_) => Ending::NoHead,
        }
    }
}

fn first<T: DeserializeOwned>(lines: &Lines, kind: &str) -> Option<T> {
    serde_json::from_str(lines.of_kind(kind).next()?).ok()
}

fn warn(message: &str) {
    let _ = writeln!(io::stderr(), "agentlog: warning: {}", printable(message));
}

/// A session that a read command may use.
#[derive(Clone)]
pub struct Verified {
    pub session: Session,
    pub report: Report,
}

impl Verified {
    /// The lines that the report covers, a block at a time. For a `tampered` session, all that
    /// can be salvaged.
    pub fn read(&self) -> Result<Cursor> {
        self.cursor(self.report.blocks())
    }

    /// As [`Self::read`], but it goes on past the report: after `None`, ask again for more.
    pub fn follow(&self) -> Result<Cursor> {
        self.cursor(u64::MAX)
    }

    fn cursor(&self, blocks: u64) -> Result<Cursor> {
        let source = match self.report.verdict {
            Verdict::Tampered => Source::Salvage(Salvage::new(self.session.ledger()?)),
            _ => Source::Chain(Box::new(self.session.reader()?)),
        };
        Ok(Cursor { source, report: self.report.clone(), read: 0, blocks, from: 0 })
    }
}

/// A position in a session's lines.
pub struct Cursor {
    source: Source,
    report: Report,
    read: u64,
    blocks: u64,
    from: u64,
}

enum Source {
    Chain(Box<Reader>),
    Salvage(Salvage),
}

impl Cursor {
    /// Passes over the blocks that end before `seq` without decompressing them.
    pub fn skip_to(mut self, seq: u64) -> Self {
        self.from = seq;
        self
    }

    /// Whether the close has been read.
    pub fn is_closed(&self) -> bool {
        matches!(&self.source, Source::Chain(reader) if reader.is_closed())
    }

    pub fn next_lines(&mut self) -> Result<Option<Lines>> {
        const CHANGED: &str = "the ledger changed after it was verified; run `agentlog verify`";
        let reader = match &mut self.source {
            Source::Chain(reader) => reader,
            Source::Salvage(salvage) => return Ok(salvage.next_lines()?),
        };
        while self.read < self.blocks {
            let Some(block) = reader.next_block().context(CHANGED)? else {
                ensure!(self.read >= self.report.blocks(), CHANGED);
                break;
            };
            // Block 0 fixes the chain of keys, and so ties this reading to the report.
            ensure!(self.read > 0 || self.report.start == Some(block.mark().hash), CHANGED);
            self.read += 1;
            if block.seqs().end > self.from {
                return Ok(Some(
                    block.lines().context("the ledger is damaged; run `agentlog verify`")?,
                ));
            }
        }
        Ok(None)
    }
}

impl Iterator for Cursor {
    type Item = Result<Lines>;

    fn next(&mut self) -> Option<Result<Lines>> {
        self.next_lines().transpose()
    }
}
