//! Packs one session into a tar archive that verifies anywhere, whole or with lines withheld.

mod outputs;
mod paths;
mod redaction;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Read, Seek, Write};

use agentlog_ledger::store::bundle::{FORMAT, MANIFEST, REDACTED_LEDGER, VERSION};
use agentlog_ledger::store::{Piece, Session, Verified, layout};
use agentlog_ledger::wording::warn;
use agentlog_ledger::{Counts, Form, NamedKey, Report, Verdict};
use anyhow::{Context, Result, ensure};
use serde_json::json;

pub use self::paths::PathPattern;
use self::redaction::Censor;
pub use self::redaction::{Period, Redaction};

const README: &str = include_str!("README.txt");

/// Returns how many lines of each kind the bundle withholds. The same session and redaction
/// always give the same bytes.
pub fn write(verified: &Verified, redaction: &Redaction, out: impl Write) -> Result<Counts> {
    let Verified { session, report } = verified;
    let (head, anchor_file) = (beside(session, layout::HEAD)?, beside(session, layout::ANCHORS)?);
    let Selection { ledger, withheld, contents } = select(verified, redaction)?;
    let is_redacted = withheld.total() > 0 || session.form() == Form::Redacted;
    // A key is named after its host, and an anchor quotes that name.
    let shows_host = !withheld.0.contains_key("host");
    let manifest = json!({
        "format": FORMAT,
        "version": VERSION,
        "session": session.id(),
        "started": report.header.as_ref().map(|header| header.started),
        "verdict_at_export": report.verdict,
        "events": report.events,
        "lost": report.lost.total(),
        "withheld": withheld,
    });

    let mtime = report.header.as_ref().map_or(0, |header| header.started.as_second());
    let mut archive = Archive { tar: tar::Builder::new(out), mtime: mtime.try_into().unwrap_or(0) };
    archive.text(MANIFEST, &format!("{manifest:#}\n"))?;
    archive.text("README.txt", README)?;
    if let Some(header) = &report.header {
        let unnamed = NamedKey { name: "agentlog".into(), key: header.signer };
        let key = report.key.as_ref().filter(|_| shows_host).unwrap_or(&unnamed);
        archive.text(layout::PUBLIC_KEYS, &format!("{key}\n"))?;
    }
    archive.file(if is_redacted { REDACTED_LEDGER } else { layout::LEDGER }, ledger)?;
    if report.live && report.close.is_none() {
        warn(
            "the session is still live, so the bundle cannot prove its end and will verify as end_unproven",
        );
    } else if report.close.is_none()
        && let Some(head) = head
    {
        archive.file(layout::HEAD, head)?;
    }
    if let Some(anchors) = anchor_file.and_then(|file| anchors(file, report)).filter(|_| shows_host)
    {
        archive.text(layout::ANCHORS, &anchors)?;
    }
    if let Some(stamps) = stamps(session, report)? {
        archive.text(layout::TIMESTAMPS, &stamps)?;
    }
    for name in contents {
        // One that has been erased is no error.
        let file = layout::optional(session.side_file(&name));
        if let Some(file) = file.with_context(|| format!("cannot read {name}"))? {
            archive.file(&name, file)?;
        }
    }
    archive.tar.finish()?;
    Ok(withheld)
}

struct Selection {
    /// A file, because an archive states a member's size before it.
    ledger: File,
    withheld: Counts,
    /// The side files that the shown lines name. The copy of the workspace is never among them.
    contents: BTreeSet<String>,
}

fn select(verified: &Verified, redaction: &Redaction) -> Result<Selection> {
    let Verified { session, report } = verified;
    let (mut withheld, mut contents) = (report.withheld.clone(), BTreeSet::new());
    let mut take_contents = |line: &str| {
        let pieces = Piece::named_by(line).into_iter().filter(|piece| redaction.takes(piece));
        contents.extend(pieces.map(|piece| piece.file));
    };
    if report.verdict == Verdict::Tampered {
        ensure!(redaction.is_empty(), "a tampered ledger cannot be redacted; export it whole");
        for lines in verified.read()? {
            lines?.iter().for_each(|(_, line)| take_contents(line));
        }
        return Ok(Selection { ledger: session.ledger()?, withheld, contents });
    }

    let copy = tempfile::tempfile().context("cannot make a temporary file; check TMPDIR")?;
    let mut copy = BufWriter::new(copy);
    let (mut cursor, mut censor) = (verified.read()?, Censor::new(redaction, session));
    censor.check_periods()?;
    while let Some(block) = cursor.next_block()? {
        if redaction.is_empty() {
            block.lines()?.iter().for_each(|(_, line)| take_contents(line));
            copy.write_all(&block.bytes())?;
            continue;
        }
        let redacted = block.redact(|line| {
            let is_shown = censor.shows(line);
            match is_shown {
                true => take_contents(line),
                false => {
                    withheld.add(agentlog_ledger::kind_of(line.as_bytes()).unwrap_or_default(), 1)
                }
            }
            is_shown
        })?;
        copy.write_all(&redacted.unwrap_or_else(|| block.bytes()))?;
    }
    for rule in censor.unused_rules() {
        warn(&format!("{rule} matched no line"));
    }
    Ok(Selection { ledger: copy.into_inner()?, withheld, contents })
}

/// A file that a session need not have, and that may be root's alone. A link is an error.
fn beside(session: &Session, name: &str) -> Result<Option<File>> {
    match session.side_file(name) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            Ok(None)
        }
        file => file.map(Some).with_context(|| format!("cannot read {name}")),
    }
}

/// The session's own copy of its anchors, up to the last block that is bundled.
fn anchors(file: File, report: &Report) -> Option<String> {
    let text = io::read_to_string(file).ok()?;
    let notes = agentlog_ledger::parse_notes(&text).flatten();
    let notes = notes.filter(|note| !report.live || note.claim.mark.index < report.blocks());
    Some(notes.map(|note| note.written()).collect())
}

/// Its timestamps up to that block. They do not name the host.
fn stamps(session: &Session, report: &Report) -> Result<Option<String>> {
    let mut lines = String::new();
    for stamp in session.stamps()? {
        if !report.live || stamp.claim().is_some_and(|it| it.mark.index < report.blocks()) {
            lines += &(serde_json::to_string(&stamp)? + "\n");
        }
    }
    Ok(Some(lines).filter(|lines| !lines.is_empty()))
}

struct Archive<W: Write> {
    tar: tar::Builder<W>,
    mtime: u64,
}

impl<W: Write> Archive<W> {
    fn text(&mut self, name: &str, text: &str) -> io::Result<()> {
        self.append(name, text.len() as u64, text.as_bytes())
    }

    fn file(&mut self, name: &str, mut file: File) -> io::Result<()> {
        file.rewind()?;
        self.append(name, file.metadata()?.len(), file)
    }

    /// A live session's file may grow meanwhile, so no more than `size` is taken.
    fn append(&mut self, name: &str, size: u64, content: impl Read) -> io::Result<()> {
        let mut header = tar::Header::new_ustar();
        header.set_path(name)?;
        header.set_entry_type(tar::EntryType::Regular);
        header.set_size(size);
        header.set_mode(layout::PRIVATE);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.mtime);
        header.set_cksum();
        self.tar.append(&header, content.take(size))
    }
}
