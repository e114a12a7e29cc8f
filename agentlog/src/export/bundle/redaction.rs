//! Decides which lines a bundle withholds. When in doubt, it withholds.

use std::str::FromStr;

use agentlog_ledger::Header;
use agentlog_ledger::event::Envelope;
use agentlog_ledger::store::{Piece, Session};
use anyhow::{Context, Error, Result, ensure};
use serde_json::Value;

use super::outputs::Outputs;
use super::paths::{self, PathPattern};
use crate::export::Filter;
use crate::present::timeline::is_of_kind;

pub struct Redaction {
    /// What this leaves out is withheld.
    pub keep: Filter,
    pub kinds: Vec<String>,
    pub paths: Vec<PathPattern>,
    pub periods: Vec<Period>,
    /// Whether to take stored contents at all.
    pub contents: bool,
    pub contents_despite_redaction: bool,
}

impl Redaction {
    /// A stored file may repeat a withheld line's secret, so a redaction takes none unless asked,
    /// and never the transcript, of which it cannot take a part.
    pub(super) fn takes(&self, piece: &Piece) -> bool {
        self.contents
            && (self.is_empty() || self.contents_despite_redaction && piece.is_whole_file())
    }

    pub fn is_empty(&self) -> bool {
        self.keep.is_empty()
            && self.kinds.is_empty()
            && self.paths.is_empty()
            && self.periods.is_empty()
    }
}

/// `FROM..TO`, where either end may be left open.
#[derive(Clone)]
pub struct Period {
    written: String,
    within: Filter,
}

impl FromStr for Period {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (from, to) = text.split_once("..").context("write a period as FROM..TO")?;
        let end =
            |text: &str| (!text.is_empty()).then(|| text.parse()).transpose().map_err(Error::msg);
        let (since, until) = (end(from)?, end(to)?);
        Ok(Self { written: text.to_owned(), within: Filter { kinds: Vec::new(), since, until } })
    }
}

/// Applies a redaction to one session.
pub struct Censor<'a> {
    redaction: &'a Redaction,
    header: Option<&'a Header>,
    workspace: &'a str,
    home: &'a str,
    /// For each kind, period and path in turn, whether it has matched. One that never does may
    /// be a slip that leaves the secret in the bundle.
    used: Vec<bool>,
    outputs: Outputs,
}

impl<'a> Censor<'a> {
    pub fn new(redaction: &'a Redaction, session: &'a Session) -> Self {
        let intro = session.intro();
        Self {
            redaction,
            header: session.header(),
            workspace: intro.command.as_ref().map_or("", |command| &command.cwd),
            home: intro.user.as_ref().and_then(|user| user.home.as_deref()).unwrap_or("~"),
            outputs: Outputs::default(),
            used: vec![
                false;
                redaction.kinds.len() + redaction.periods.len() + redaction.paths.len()
            ],
        }
    }

    /// A period that is the wrong way round would withhold nothing.
    pub fn check_periods(&self) -> Result<()> {
        let started = self.header.map(|header| header.started).unwrap_or_default();
        for Period { written, within } in &self.redaction.periods {
            let is_reversed = within
                .since
                .zip(within.until)
                .is_some_and(|(from, to)| from.resolve(started) >= to.resolve(started));
            ensure!(!is_reversed, "--redact-time {written} ends before it begins");
        }
        Ok(())
    }

    pub fn shows(&mut self, line: &str) -> bool {
        self.judge(line).unwrap_or(false)
    }

    fn judge(&mut self, line: &str) -> Option<bool> {
        let Redaction { keep, kinds, paths, periods, .. } = self.redaction;
        let Envelope { kind, time, .. } = serde_json::from_str(line).ok()?;
        let (elapsed, started, time) = (time, self.header?.started, self.header?.wall_time(time)?);
        let mut mentions = Vec::new();
        if !paths.is_empty() {
            let line: Value = serde_json::from_str(line).ok()?;
            let cwd = line["cwd"].as_str().unwrap_or(self.workspace);
            mentions = paths::mentions(&line, cwd, self.home);
        }
        let by_kind = kinds.iter().map(|withheld| is_of_kind(kind, withheld));
        let by_time = periods.iter().map(|period| period.within.keeps(kind, time, started));
        let by_path = paths.iter().map(|path| mentions.iter().any(|text| path.is_in(text)));
        let names_path = by_path.clone().any(|matches| matches);
        let mut is_shown = keep.keeps(kind, time, started);
        for (matches, used) in by_kind.chain(by_time).chain(by_path).zip(&mut self.used) {
            *used |= matches;
            is_shown &= !matches;
        }
        Some(self.outputs.shows(kind, elapsed, line, names_path, is_shown))
    }

    pub fn unused_rules(&self) -> impl Iterator<Item = String> {
        let Redaction { kinds, paths, periods, .. } = self.redaction;
        let kinds = kinds.iter().map(|kind| format!("--redact-kind {kind}"));
        let periods = periods.iter().map(|period| format!("--redact-time {}", period.written));
        let paths = paths.iter().map(|path| format!("--redact-path {}", path.written));
        let rules = kinds.chain(periods).chain(paths).zip(&self.used);
        rules.filter_map(|(rule, used)| (!used).then_some(rule))
    }
}
