//! JSON that is exact for programs and harmless on a terminal.

use std::io::{self, Write};

use agentlog_ledger::text::{is_deceptive, is_plain};
use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::ser::Formatter;
use serde_json::value::RawValue;

pub fn write(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    Ok(value.serialize(&mut serde_json::Serializer::with_formatter(out, Escaping))?)
}

pub fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    write(out, value)?;
    writeln!(out)
}

pub fn to_string(value: &Value) -> String {
    let mut out = Vec::new();
    write(&mut out, value).expect("a JSON value can be written to memory");
    String::from_utf8(out).expect("JSON is UTF-8")
}

/// For a value that is written many times.
pub fn prepared(value: &Value) -> Option<Box<RawValue>> {
    RawValue::from_string(to_string(value)).ok().filter(|_| !value.is_null())
}

/// Names and their values, as one object.
pub struct Object<'a>(pub &'a [String], pub &'a [Value]);

impl Serialize for Object<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().zip(self.1))
    }
}

/// JSON itself asks only for the ASCII controls to be escaped.
struct Escaping;

impl Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        mut text: &str,
    ) -> io::Result<()> {
        if is_plain(text) {
            return out.write_all(text.as_bytes());
        }
        while let Some((at, character)) = text.char_indices().find(|&(_, c)| is_deceptive(c)) {
            out.write_all(&text.as_bytes()[..at])?;
            for unit in character.encode_utf16(&mut [0; 2]) {
                write!(out, "\\u{unit:04x}")?;
            }
            text = &text[at + character.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }
}
