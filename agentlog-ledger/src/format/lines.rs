//! The little that the format needs to know of a line.

use serde::Deserialize;

pub use crate::event::ledger::{Close, Counts, Header, Heartbeat};

const MAX_KIND: usize = 32;

/// What a `lost` line counts.
pub fn lost_counts(line: &[u8]) -> Option<Counts> {
    #[derive(Deserialize)]
    struct Lost {
        counts: Counts,
    }
    serde_json::from_slice(line).ok().map(|lost: Lost| lost.counts)
}

/// The kind with which a line must start.
#[inline]
pub fn kind_of(line: &[u8]) -> Option<&str> {
    let rest = line.strip_prefix(br#"{"kind":""#)?;
    // Nine lines in ten, and every line is asked several times.
    if rest.starts_with(br#"open""#) {
        return Some("open");
    }
    let kind = &rest[..rest.iter().position(|&byte| byte == b'"')?];
    str::from_utf8(kind).ok().filter(|kind| is_kind(kind))
}

pub fn is_kind(word: &str) -> bool {
    (1..=MAX_KIND).contains(&word.len())
        && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

/// Whether a bundle has to show lines of this kind.
pub fn must_be_shown(kind: &str) -> bool {
    matches!(kind, "header" | "lost" | "close")
}

/// The lines of a text that ends in a newline.
pub fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line
    })
}
