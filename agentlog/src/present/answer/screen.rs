//! Labelled lines, wrapped to the terminal.

use std::io::{self, BufWriter, Write};

use agentlog_ledger::text::printable;
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use serde::Serialize;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::analysis::answer::Severity;

const LABEL_WIDTH: usize = 9;
/// For a pipe or a file.
const DEFAULT_WIDTH: usize = 100;
const NARROWEST: usize = 40;

/// How much a line should stand out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tone {
    Alarm,
    Caution,
    Strong,
    Plain,
    Quiet,
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::High => Self::Alarm,
            Severity::Medium => Self::Caution,
            Severity::Low => Self::Plain,
        }
    }
}

/// One statement. With no label it continues the one before.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub label: &'static str,
    /// Safe to print on a terminal.
    pub text: String,
    pub tone: Tone,
}

impl Line {
    pub fn new(label: &'static str, text: impl AsRef<str>) -> Self {
        Self { label, text: printable(text.as_ref()).into_owned(), tone: Tone::Plain }
    }

    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }
}

pub struct Screen {
    out: BufWriter<Box<dyn Write>>,
    width: usize,
    has_colour: bool,
}

impl Screen {
    pub fn stdout() -> Self {
        let out = io::stdout();
        let columns = rustix::termios::tcgetwinsize(&out).ok().map(|size| size.ws_col.into());
        let width = columns.filter(|columns| *columns > 0).unwrap_or(DEFAULT_WIDTH).max(NARROWEST);
        let has_colour = AutoStream::choice(&out) != ColorChoice::Never;
        Self { out: BufWriter::new(Box::new(out)), width, has_colour }
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// The columns that a line's text has.
    pub fn text_width(&self) -> usize {
        self.width - LABEL_WIDTH
    }

    /// The rows that these lines take.
    pub fn height<'a>(&self, lines: impl IntoIterator<Item = &'a Line>) -> usize {
        lines.into_iter().map(|line| wrap(&line.text, self.text_width()).len()).sum()
    }

    /// Continuations are indented, so recorded text can never pass for a label.
    pub fn line(&mut self, line: &Line) -> io::Result<()> {
        let (label_style, text_style) = match line.tone {
            Tone::Quiet => (self.style(Tone::Quiet), self.style(Tone::Quiet)),
            tone if line.label.is_empty() => (Style::new(), self.style(tone)),
            tone if self.has_colour => (self.style(tone).bold(), Style::new()),
            _ => (Style::new(), Style::new()),
        };
        let mut label = line.label;
        for row in wrap(&line.text, self.text_width()) {
            let padding = LABEL_WIDTH.saturating_sub(label.len());
            write!(self.out, "{label_style}{label}{label_style:#}{:padding$}", "")?;
            writeln!(self.out, "{text_style}{row}{text_style:#}")?;
            label = "";
        }
        Ok(())
    }

    pub fn lines<'a>(&mut self, lines: impl IntoIterator<Item = &'a Line>) -> io::Result<()> {
        lines.into_iter().try_for_each(|line| self.line(line))
    }

    /// One row of parts, neither labelled nor wrapped.
    pub fn row(&mut self, parts: &[(&str, Tone)]) -> io::Result<()> {
        for (text, tone) in parts {
            let style = self.style(*tone);
            write!(self.out, "{style}{}{style:#}", printable(text))?;
        }
        writeln!(self.out)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn style(&self, tone: Tone) -> Style {
        match tone {
            _ if !self.has_colour => Style::new(),
            Tone::Alarm => AnsiColor::Red.on_default(),
            Tone::Caution => AnsiColor::Yellow.on_default(),
            Tone::Strong => Style::new().bold(),
            Tone::Plain => Style::new(),
            Tone::Quiet => Style::new().dimmed(),
        }
    }
}

/// Breaks at spaces, and within a word only if it is wider than a row.
pub(super) fn wrap(mut text: &str, width: usize) -> Vec<&str> {
    let mut rows = Vec::new();
    loop {
        let mut used = 0;
        let overflow = text.char_indices().find(|(_, character)| {
            used += character.width().unwrap_or(0);
            used > width
        });
        let Some((end, character)) = overflow else { break };
        let space = if character == ' ' { Some(end) } else { text[..end].rfind(' ') };
        let word_fits =
            |at: &usize| text[at + 1..].split(' ').next().is_some_and(|it| it.width() <= width);
        let (end, next) = space.filter(word_fits).map_or((end, end), |at| (at, at + 1));
        rows.push(text[..end].trim_end());
        text = &text[next..];
    }
    rows.push(text);
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wraps_at_spaces_and_by_columns() {
        assert_eq!(wrap("", 5), [""]);
        assert_eq!(wrap("ab cd ef gh", 5), ["ab cd", "ef gh"]);
        assert_eq!(wrap("a /long/path b", 5), ["a /lo", "ng/pa", "th b"]);
        assert_eq!(wrap("日本語の", 5), ["日本", "語の"]);
    }
}
