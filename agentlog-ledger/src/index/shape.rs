//! Splits a line about a file into what is new each time, and the shape that many lines share.
//!
//! `{"kind":"open","time":5,"process":1,"path":"/a","access":"read"}` is the row `5, 1, /a` with the
//! shape `open ,"access":"read"}`. Only the shapes are ever parsed as JSON, and there are few.
//! A line of any other form is its own shape, whole. `queries/views/events.sql` joins them again.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct FileRow<'a> {
    pub time: i64,
    pub process: i64,
    pub path: Cow<'a, str>,
    #[serde(skip)]
    pub shape: i32,
}

/// The shapes met so far, numbered from 0.
#[derive(Default)]
pub struct Shapes {
    numbers: HashMap<String, i32>,
    text: String,
    /// The last line's shape, which the next usually has too.
    key: String,
    last: i32,
}

impl Shapes {
    pub fn split<'a>(&mut self, kind: &str, line: &'a str) -> FileRow<'a> {
        let (mut row, rest) = split_usual(kind, line)
            .unwrap_or_else(|| (serde_json::from_str(line).unwrap_or_default(), line));
        let last = self.key.strip_prefix(kind).and_then(|key| key.strip_prefix(' '));
        if last.and_then(|last| last.strip_suffix('\n')) != Some(rest) {
            self.key.clear();
            self.key.extend([kind, " ", rest, "\n"]);
            self.last = self.numbers.get(&self.key).copied().unwrap_or_else(|| {
                let number = self.numbers.len() as i32;
                self.numbers.insert(self.key.clone(), number);
                self.text += &self.key;
                number
            });
        }
        row.shape = self.last;
        row
    }

    /// One shape a line, in order of number.
    pub fn text(&self) -> &str {
        &self.text
    }
}

fn split_usual<'a>(kind: &str, line: &'a str) -> Option<(FileRow<'a>, &'a str)> {
    let rest = line.strip_prefix(r#"{"kind":""#)?.strip_prefix(kind)?;
    let (time, rest) = number(rest.strip_prefix(r#"","time":"#)?)?;
    let (process, rest) = number(rest.strip_prefix(r#","process":"#)?)?;
    let rest = rest.strip_prefix(r#","path":""#)?;
    let (path, rest) = rest.split_at(memchr::memchr2(b'"', b'\\', rest.as_bytes())?);
    let rest = rest.strip_prefix('"').filter(|rest| rest.starts_with([',', '}']))?;
    Some((FileRow { time, process, path: path.into(), shape: 0 }, rest))
}

fn number(text: &str) -> Option<(i64, &str)> {
    let (digits, rest) = text.split_at(text.bytes().position(|byte| !byte.is_ascii_digit())?);
    Some((digits.parse().ok()?, rest))
}
