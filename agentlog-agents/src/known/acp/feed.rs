//! How the launcher passes the lines between an editor and its agent on to the recorder.
//!
//! Each is one line of its own: `SIDE NANOSECONDS LINE`. A line that could not be passed on has the
//! reason in the place of its side.

use jiff::Timestamp;

use crate::client::MAX_MESSAGE;

/// The longest entry, with its heading and its line break.
pub const MAX_ENTRY: usize = MAX_MESSAGE + 64;

/// Who wrote a line.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Side {
    Editor,
    Agent,
}

pub enum Entry<'a> {
    Line {
        from: Side,
        at: Timestamp,
        line: &'a [u8],
    },
    Oversized,
    /// The recorder was too far behind.
    Flood,
}

impl<'a> Entry<'a> {
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Line { from, at, line } => {
                let side = if *from == Side::Editor { "editor" } else { "agent" };
                [format!("{side} {} ", at.as_nanosecond()).as_bytes(), line, b"\n"].concat()
            }
            Self::Oversized => b"oversized\n".into(),
            Self::Flood => b"flood\n".into(),
        }
    }

    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let mut parts = bytes.strip_suffix(b"\n")?.splitn(3, |byte| *byte == b' ');
        let from = match parts.next()? {
            b"editor" => Side::Editor,
            b"agent" => Side::Agent,
            b"oversized" => return Some(Self::Oversized),
            b"flood" => return Some(Self::Flood),
            _ => return None,
        };
        let nanoseconds = str::from_utf8(parts.next()?).ok()?.parse().ok()?;
        let at = Timestamp::from_nanosecond(nanoseconds).ok()?;
        Some(Self::Line { from, at, line: parts.next()? })
    }
}
