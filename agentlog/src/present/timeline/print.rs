//! Prints entries as they come, in any format.

use std::io::{self, BufWriter, Stdout, Write};

use agentlog_ledger::event::{Group, Payload};
use agentlog_ledger::store::Verified;
use agentlog_ledger::text::printable;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use jiff::civil::Date;
use jiff::tz::Offset;
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::entry::{Entry, Item};
use crate::analysis::time_value;
use crate::present::rows::RowWriter;
use crate::present::{Format, shorten};

const COLUMNS: [&str; 8] =
    ["session", "seq", "time", "process", "program", "kind", "summary", "data"];
const PROGRAM_WIDTH: usize = 12;

/// Writes entries in a format of the caller's.
type Export = fn(&Verified, &[Entry], &mut dyn Write) -> io::Result<()>;

pub enum Printer {
    Text(Text),
    Rows(RowWriter<BufWriter<Stdout>>),
    Export(Export, BufWriter<Stdout>),
}

pub struct Text {
    out: BufWriter<Stdout>,
    has_colour: bool,
    names_session: bool,
    day: Option<Date>,
}

impl Printer {
    /// `names_session` puts the session on each line of a table. Other formats always have it.
    pub fn new(format: Format, names_session: bool) -> io::Result<Self> {
        let out = BufWriter::new(io::stdout());
        let has_colour = AutoStream::choice(out.get_ref()) != ColorChoice::Never;
        Ok(match format {
            Format::Table => Self::Text(Text { out, has_colour, names_session, day: None }),
            _ => Self::Rows(RowWriter::new(out, format, &COLUMNS)?),
        })
    }

    pub fn export(write: Export) -> Self {
        Self::Export(write, BufWriter::new(io::stdout()))
    }

    pub fn print(&mut self, session: &Verified, entries: Vec<Entry>) -> io::Result<()> {
        match self {
            _ if entries.is_empty() => Ok(()),
            Self::Export(write, out) => {
                write(session, &entries, out)?;
                out.flush()
            }
            Self::Text(text) => {
                entries.iter().try_for_each(|entry| text.print(entry))?;
                text.out.flush()
            }
            Self::Rows(rows) => {
                for entry in entries {
                    let (kind, summary) = (json!(entry.kind()), json!(entry.summary()));
                    let (program, data) = (json!(entry.program()), entry.data());
                    let Entry { session, seq, time, process, .. } = entry;
                    let session = json!(*session);
                    let (seq, time, process) = (json!(seq), time_value(time), json!(process));
                    rows.write(&[session, seq, time, process, program, kind, summary, data])?;
                }
                rows.flush()
            }
        }
    }

    pub fn finish(self) -> io::Result<()> {
        match self {
            Self::Text(_) | Self::Export(..) => Ok(()),
            Self::Rows(rows) => rows.finish(),
        }
    }
}

impl Text {
    fn print(&mut self, entry: &Entry) -> io::Result<()> {
        let day = Offset::UTC.to_datetime(entry.time).date();
        if self.day.replace(day) != Some(day) {
            writeln!(self.out, "{day} (UTC)")?;
        }
        if self.names_session {
            write!(self.out, "{:.8}  ", entry.session)?;
        }
        let style = match entry.tone() {
            _ if !self.has_colour => Style::new(),
            Tone::Alarm => AnsiColor::Red.on_default().bold(),
            Tone::Caution => AnsiColor::Yellow.on_default(),
            Tone::Claim => AnsiColor::Cyan.on_default(),
            Tone::Plain => Style::new(),
            Tone::Quiet => Style::new().dimmed(),
        };
        writeln!(self.out, "{style}{}{style:#}", entry.row())
    }
}

/// How much an entry should stand out.
#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Alarm,
    Caution,
    Claim,
    Plain,
    /// A file was only read.
    Quiet,
}

impl Entry {
    /// The entry as one line for people.
    pub fn row(&self) -> String {
        let time = Offset::UTC.to_datetime(self.time).time();
        let (seq, kind) = (format!("#{}", self.seq), printable(self.kind()));
        let process = self.process.map(|number| number.to_string()).unwrap_or_default();
        let program = printable(self.program().unwrap_or_default());
        let program = shorten(&program, PROGRAM_WIDTH);
        let padding = PROGRAM_WIDTH.saturating_sub(program.width());
        let summary = self.summary();
        format!("{time:.3} {seq:>7} {process:>4} {program}{:padding$} {kind:<9} {summary}", "")
    }

    pub fn tone(&self) -> Tone {
        match &self.item {
            Item::Finding(finding) if finding.severity == "high" => Tone::Alarm,
            Item::Finding(_) | Item::Record { .. } => Tone::Caution,
            Item::Line(line, _) => match &line.payload {
                Payload::Lost(_) => Tone::Alarm,
                Payload::Warning(_) => Tone::Caution,
                Payload::Open(open) if !open.writes() => Tone::Quiet,
                _ if matches!(line.group(), Some(Group::Tool | Group::Claim)) => Tone::Claim,
                _ => Tone::Plain,
            },
        }
    }
}
