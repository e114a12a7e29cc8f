//! What the report's sections are made of: statements, links and places in time.

use agentlog_ledger::store::Verified;
use jiff::Timestamp;

use super::budget::clip;
use crate::present::answer::{Line, Tone};

/// A labelled line. A statement with no label goes on from the one before it.
#[derive(Clone, Default)]
pub struct Statement {
    pub label: String,
    pub text: String,
    pub tone: &'static str,
    /// A link that comes before the text.
    pub link: Option<Link>,
}

#[derive(Clone)]
pub struct Link {
    /// A place in the page. None holds recorded text, so each is safe in a URL and lasts.
    pub to: String,
    pub text: String,
}

impl Statement {
    pub fn new(label: &str, text: impl AsRef<str>) -> Self {
        Self { label: label.into(), text: clip(text.as_ref(), 2500), tone: "plain", link: None }
    }

    pub fn linked(label: &str, link: Link, text: impl AsRef<str>) -> Self {
        Self { link: Some(link), ..Self::new(label, text) }
    }

    pub fn toned(self, tone: &'static str) -> Self {
        Self { tone, ..self }
    }

    /// These under one label.
    pub fn list(label: &str, items: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut label = label.to_owned();
        items.into_iter().map(|it| Self { label: std::mem::take(&mut label), ..it }).collect()
    }

    pub fn texts(&self) -> impl Iterator<Item = &String> {
        [&self.label, &self.text].into_iter().chain(self.link.as_ref().map(|it| &it.text))
    }
}

impl From<Line> for Statement {
    fn from(Line { label, text, tone }: Line) -> Self {
        Self::new(&label.trim().to_lowercase(), text).toned(class(tone))
    }
}

impl Link {
    pub fn event(seq: u64) -> Self {
        Self { to: format!("event-{seq}"), text: format!("#{seq}") }
    }

    pub fn call(number: u64) -> Self {
        Self { to: format!("call-{number}"), text: format!("call {number}") }
    }

    pub fn prompt(seq: u64) -> Self {
        Self { to: format!("prompt-{seq}"), text: format!("prompt #{seq}") }
    }

    pub fn finding(seq: u64, rule: &str) -> Self {
        let name = rule.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        Self { to: format!("finding-{seq}-{name}"), text: format!("finding #{seq}") }
    }

    /// To the row or the diff that has this name in a part of the page.
    pub fn named(part: &str, name: &str) -> Self {
        let hash = blake3::hash(name.as_bytes()).to_hex();
        Self { to: format!("{part}-{}", &hash[..10]), text: clip(name, 300) }
    }

    pub fn saying(self, text: impl AsRef<str>) -> Self {
        Self { text: clip(text.as_ref(), 600), ..self }
    }
}

pub fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Alarm => "alarm",
        Tone::Caution => "caution",
        Tone::Strong | Tone::Plain => "plain",
        Tone::Quiet => "quiet",
    }
}

/// Tells times from the start of the session.
#[derive(Clone, Copy)]
pub struct Clock(pub Timestamp);

/// A ledger line, as a link to its place on the timeline.
pub struct Place {
    pub seq: u64,
    pub time: String,
    pub at: f64,
}

impl Clock {
    pub fn of(verified: &Verified) -> Self {
        Self(verified.session.header().map(|header| header.started).unwrap_or_default())
    }

    /// Milliseconds since the start, to the microsecond.
    pub fn at(self, time: Timestamp) -> f64 {
        (time.as_microsecond() - self.0.as_microsecond()) as f64 / 1000.0
    }

    /// With its day only if that is not the session's first.
    pub fn tell(self, time: Timestamp) -> String {
        let day = |time: Timestamp| time.as_second().div_euclid(86_400);
        time.strftime(if day(time) == day(self.0) { "%T" } else { "%F %T" }).to_string()
    }

    pub fn place(self, seq: u64, time: Timestamp) -> Place {
        Place { seq, time: self.tell(time), at: self.at(time) }
    }
}
