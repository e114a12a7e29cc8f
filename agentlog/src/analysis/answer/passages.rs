//! Takes a stored text apart into the passages that a model reads, and searches their lines.

use agentlog_ledger::store::Session;
use serde_json::Value;

/// A whole plain text, or one string of a JSON one.
pub struct Passage {
    pub text: String,
    /// The number of its first line, if the tool gave that beside it.
    start: Option<u64>,
}

impl From<&str> for Passage {
    fn from(text: &str) -> Self {
        Self { text: text.into(), start: None }
    }
}

pub struct Hit {
    pub line: String,
    /// The lines before and after.
    pub neighbours: [Option<String>; 2],
    /// How many lines of its passage come before it.
    pub index: u64,
    pub start: Option<u64>,
}

/// The stored text, or else its excerpt, and whether that is all of it.
pub fn read(
    session: &Session,
    hash: &Option<String>,
    excerpt: &Option<String>,
) -> (Vec<Passage>, bool) {
    let stored = hash.as_ref().and_then(|hash| session.stored(hash).ok());
    let text = stored.as_deref().map(String::from_utf8_lossy);
    let text = text.as_deref().or(excerpt.as_deref()).unwrap_or_default();
    let mut passages = Vec::new();
    match serde_json::from_str(text) {
        // A tool's own JSON is on one line. One with several is the text of a file or a page.
        Ok(value @ (Value::Object(_) | Value::Array(_))) if !text.contains('\n') => {
            collect(value, None, &mut passages);
        }
        _ => passages.push(text.into()),
    }
    (passages, stored.is_some())
}

fn collect(value: Value, start: Option<u64>, passages: &mut Vec<Passage>) {
    match value {
        Value::String(text) => passages.push(Passage { text, start }),
        Value::Array(items) => items.into_iter().for_each(|item| collect(item, None, passages)),
        Value::Object(fields) => {
            let is_start = |name: &str| name.replace('_', "").eq_ignore_ascii_case("startline");
            let start = fields.iter().find(|(name, _)| is_start(name)).and_then(|it| it.1.as_u64());
            let content = fields.into_iter().filter(|(name, _)| name != "type");
            content.for_each(|(_, item)| collect(item, start, passages));
        }
        _ => {}
    }
}

/// The first line that passes `test`. It is tried only on lines that have `anchor`, in any case.
pub fn find(passages: &[Passage], anchor: &str, test: impl Fn(&str) -> bool) -> Option<Hit> {
    passages.iter().find_map(|Passage { text, start }| {
        let lower = Some(text.to_ascii_lowercase()).filter(|lower| lower.contains(anchor))?;
        let lines: Vec<_> = text.lines().collect();
        let mut pairs = lower.lines().zip(&lines);
        let index = pairs.position(|(lower, line)| lower.contains(anchor) && test(line))?;
        let line = |index: Option<usize>| Some((*lines.get(index?)?).to_owned());
        Some(Hit {
            line: lines[index].into(),
            neighbours: [line(index.checked_sub(1)), line(Some(index + 1))],
            index: index as u64,
            start: *start,
        })
    })
}
