//! Writes one session as a single HTML page, which needs no network and stays under 10 MB.
//!
//! Recorded text reaches the page through [`budget::clip`] and the template's escaping, or as JSON
//! that the scripts only ever use as text. The page's policy allows its own style and script alone.

mod budget;
mod data;
mod diffs;
mod findings;
mod table;
mod trust;

use std::io::Write;

use agentlog_ledger::store::Verified;
use anyhow::Result;
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

use self::budget::clip;
use self::data::Data;
use self::diffs::Diffs;
use self::findings::Findings;
use self::table::Tables;
use self::trust::Trust;
use crate::analysis::Database;
use crate::analysis::answer::{Summary, Topic};
use crate::present::answer::{self, Line, Tone};

const STYLE: &str = include_str!("../../../templates/report/style.css");
const SCRIPT: &str = concat!(
    include_str!("../../../templates/report/page.js"),
    include_str!("../../../templates/report/timeline.js"),
    include_str!("../../../templates/report/search.js"),
);

#[derive(Template)]
#[template(path = "report/page.html", whitespace = "minimize")]
struct Page {
    policy: String,
    id: String,
    name: String,
    trust: Trust,
    summary: Vec<Statement>,
    /// The word for an empty list that this record can support.
    none: &'static str,
    findings: Findings,
    tables: Tables,
    diffs: Diffs,
    data: Data,
    written: String,
}

/// A labelled line of the summary, of a chain, or about the record.
struct Statement {
    label: String,
    text: String,
    tone: &'static str,
}

impl Statement {
    fn new(label: &str, text: impl AsRef<str>) -> Self {
        Self { label: label.into(), text: clip(text.as_ref(), 2500), tone: "plain" }
    }
}

impl From<Line> for Statement {
    fn from(Line { label, text, tone }: Line) -> Self {
        Self { tone: class(tone), ..Self::new(&label.trim().to_lowercase(), text) }
    }
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Alarm => "alarm",
        Tone::Caution => "caution",
        Tone::Plain => "plain",
        Tone::Quiet => "quiet",
    }
}

pub fn write(verified: &Verified, out: &mut dyn Write) -> Result<()> {
    let database = Database::open([verified.clone()])?;
    let summary = Summary::of(&database)?;
    let (session, clock) = (&summary.session, Clock::of(verified));
    let findings = Findings::of(&summary, clock);
    let lines = [answer::summary::granted(&summary), answer::summary::effects(&summary)].concat();
    let page = Page {
        policy: policy(),
        id: session.id.clone(),
        name: clip(session.name.as_ref().or(session.agent.as_ref()).map_or("", |it| it), 100),
        trust: Trust::of(verified, &summary),
        summary: lines.into_iter().map(Statement::from).collect(),
        none: summary.record.gaps.none(Topic::Findings),
        tables: Tables::of(&database, clock)?,
        diffs: Diffs::of(&database, verified)?,
        data: Data::of(&database, verified, &findings, clock)?,
        findings,
        written: Timestamp::now().strftime("%F %T UTC").to_string(),
    };
    Ok(page.write_into(out)?)
}

fn policy() -> String {
    let hash = |text| BASE64_STANDARD.encode(Sha256::digest(text));
    format!(
        "default-src 'none'; style-src 'sha256-{}'; script-src 'sha256-{}'; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'",
        hash(STYLE),
        hash(SCRIPT)
    )
}

/// Tells times from the start of the session.
#[derive(Clone, Copy)]
struct Clock(Timestamp);

/// A ledger line, as a link to its place on the timeline.
struct Place {
    seq: u64,
    time: String,
    at: f64,
}

impl Clock {
    fn of(verified: &Verified) -> Self {
        Self(verified.session.header().map(|header| header.started).unwrap_or_default())
    }

    /// Milliseconds since the start, to the microsecond.
    fn at(self, time: Timestamp) -> f64 {
        (time.as_microsecond() - self.0.as_microsecond()) as f64 / 1000.0
    }

    /// With its day only if that is not the session's first.
    fn tell(self, time: Timestamp) -> String {
        let day = |time: Timestamp| time.as_second().div_euclid(86_400);
        time.strftime(if day(time) == day(self.0) { "%T" } else { "%F %T" }).to_string()
    }

    fn place(self, seq: u64, time: Timestamp) -> Place {
        Place { seq, time: self.tell(time), at: self.at(time) }
    }
}
