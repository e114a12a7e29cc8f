//! The vocabulary: everything a ledger line can say.
//!
//! A line is a JSON object of `kind`, `time`, usually `process`, and the fields of one body.
//! Kinds and fields are only ever added. A field that is absent, false or empty is left out.
//! `kinds.rs` is the table of kinds, and [`Line`] reads any of them.

pub mod authority;
pub mod claim;
pub mod container;
pub mod content;
pub mod file;
pub mod harm;
pub mod kernel;
mod kinds;
pub mod ledger;
mod line;
pub mod net;
pub mod privilege;
pub mod process;
pub mod secrets;
pub mod session;
pub mod text;
pub mod version;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

pub use self::kinds::{Group, Kind, Payload};
pub use self::line::{Line, Unknown, as_json};

/// Nanoseconds since the session began, on the boot clock.
pub type Time = u64;

/// A process's number in its session. Unlike a pid it is never reused. The first process is 1.
pub type ProcessId = u32;

/// A word from a fixed list, such as a call, a flag or an errno.
pub type Word = Cow<'static, str>;

/// The part of a line that depends on its kind.
pub trait Body: Serialize {
    fn kind(&self) -> &'static str;

    /// The path, if this is a read-only open that worked and has nothing else to say.
    fn plain_read(&self) -> Option<&str> {
        None
    }
}

/// The fields that every line shares.
#[derive(Debug, Deserialize)]
pub struct Envelope<'a> {
    pub kind: &'a str,
    pub time: Time,
}

/// Appends one line to `out`, without a newline.
pub fn encode(out: &mut Vec<u8>, time: Time, process: Option<ProcessId>, body: &impl Body) {
    // Most lines are of this one form, and the general way is several times slower at it.
    let is_bare = |path: &&str| !path.bytes().fold(false, |found, it| found | needs_escape(it));
    let (Some(process), Some(path)) = (process, body.plain_read().filter(is_bare)) else {
        return encode_any(out, time, process, body);
    };
    out.extend_from_slice(br#"{"kind":"open","time":"#);
    out.extend_from_slice(itoa::Buffer::new().format(time).as_bytes());
    out.extend_from_slice(br#","process":"#);
    out.extend_from_slice(itoa::Buffer::new().format(process).as_bytes());
    out.extend_from_slice(br#","path":""#);
    out.extend_from_slice(path.as_bytes());
    out.extend_from_slice(br#"","access":"read"}"#);
}

#[inline]
fn needs_escape(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

fn encode_any(out: &mut Vec<u8>, time: Time, process: Option<ProcessId>, body: &impl Body) {
    #[derive(Serialize)]
    struct Whole<'a, B> {
        kind: &'static str,
        time: Time,
        #[serde(skip_serializing_if = "Option::is_none")]
        process: Option<ProcessId>,
        #[serde(flatten)]
        body: &'a B,
    }
    let kind = body.kind();
    serde_json::to_writer(out, &Whole { kind, time, process, body })
        .expect("a body is a JSON object with string keys");
}

/// For `skip_serializing_if`.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::file::{Location, Open};
    use super::kernel::Fact;
    use super::*;

    proptest! {
        #[test]
        fn the_quick_way_writes_the_same_line(
            path in r#"[a/"\\\n\x7fé]{0,4}"#, time: Time, process: Option<ProcessId>, deleted: bool
        ) {
            let file = Location { path, deleted, ..Location::default() };
            let fact = Fact::from(Open { file, ..Open::default() });
            let (mut quick, mut general) = (Vec::new(), Vec::new());
            encode(&mut quick, time, process, &fact);
            encode_any(&mut general, time, process, &fact);
            prop_assert_eq!(quick, general);
        }
    }
}
