//! Shares out the page's size, so that no session can make it large or slow.
//!
//! The shares come to 9.6 MB. Each part says how much it left out, and where to find the rest.

use agentlog_ledger::text::printable;

pub const FINDINGS: Budget = Budget(1_000_000);
/// For each of six.
pub const TABLE: Budget = Budget(300_000);
pub const PROMPTS: Budget = Budget(200_000);
pub const CALLS: Budget = Budget(600_000);
pub const CALL_BODIES: Budget = Budget(1_300_000);
pub const DIFFS: Budget = Budget(1_000_000);
pub const PROCESSES: Budget = Budget(900_000);
/// For each of the timeline's four other tracks of recorded text.
pub const TRACK: Budget = Budget(200_000);
/// For each of the two lists that the search reads.
pub const SEARCH: Budget = Budget(1_000_000);

/// The bytes that a part of the page may still take.
pub struct Budget(usize);

impl Budget {
    /// Takes the bytes, if there are that many.
    pub fn spend(&mut self, bytes: usize) -> bool {
        self.0.checked_sub(bytes).map(|left| self.0 = left).is_some()
    }

    /// Takes what these texts need once they are escaped, each in an element of its own.
    pub fn spend_on<'a>(&mut self, texts: impl IntoIterator<Item = &'a String>) -> bool {
        const MARKUP: usize = 70;
        let escapes = |text: &str| text.matches(['<', '>', '&', '"', '\'']).count();
        self.spend(texts.into_iter().map(|it| MARKUP + it.len() + escapes(it) * 4).sum())
    }
}

/// Recorded text with nothing that could hide or reorder it, cut at about this many bytes.
pub fn clip(text: &str, bytes: usize) -> String {
    let end = text.floor_char_boundary(bytes);
    printable(&text[..end]).into_owned() + if end < text.len() { "…" } else { "" }
}
