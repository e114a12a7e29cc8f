//! Scrubs a stream of output, in which a secret may arrive in pieces or with colours inside it.

use std::borrow::Cow;

use agentlog_ledger::event::Time;
use agentlog_patterns::escapes::{self, Kind};
use agentlog_patterns::scrub::Scrubber;
use memchr::memmem;

/// A full-screen program may never end a line, so this much output counts as one.
const MAX_HELD: usize = 64 << 10;

/// Holds output back until its line is whole, and remembers when each piece of it came.
#[derive(Default)]
pub struct Holdback {
    held: Vec<u8>,
    /// Where in `held` each piece ends, and its time.
    pieces: Vec<(usize, Time)>,
}

impl Holdback {
    /// Returns the output that is now safe to store.
    pub fn push(&mut self, time: Time, bytes: &[u8], scrubber: &Scrubber) -> Vec<(Time, String)> {
        self.held.extend_from_slice(bytes);
        self.pieces.push((self.held.len(), time));
        let is_overdue = self.held.len() > MAX_HELD;
        if !is_overdue && !bytes.contains(&b'\n') {
            return Vec::new();
        }
        let mut end = whole_lines(&self.held);
        if self.held.len() - end > MAX_HELD {
            // The cut falls between words, and leaves the newest of them their context.
            let older = &self.held[..self.held.len() - 1024];
            end = older.iter().rposition(u8::is_ascii_whitespace).map_or(older.len(), |at| at + 1);
        }
        self.release(end, scrubber)
    }

    pub fn finish(mut self, scrubber: &Scrubber) -> Vec<(Time, String)> {
        self.release(self.held.len(), scrubber)
    }

    fn release(&mut self, end: usize, scrubber: &Scrubber) -> Vec<(Time, String)> {
        let bytes: Vec<_> = self.held.drain(..end).collect();
        let text = String::from_utf8_lossy(&bytes);
        let clean = scrub(&text, scrubber);
        // Pieces keep their times as far as the text is unchanged, and nearly so beyond that.
        let mut released = Vec::new();
        let mut start = 0;
        for &(piece_end, time) in &self.pieces {
            let cut =
                if piece_end >= end { clean.len() } else { clean.floor_char_boundary(piece_end) };
            if cut > start {
                released.push((time, clean[start..cut].to_owned()));
                start = cut;
            }
        }
        self.pieces.retain(|&(piece_end, _)| piece_end > end);
        self.pieces.iter_mut().for_each(|(piece_end, _)| *piece_end -= end);
        released
    }
}

/// The length of the whole lines in `held`, short of a private key that has yet to end.
fn whole_lines(held: &[u8]) -> usize {
    let line_start = |before: usize| memchr::memrchr(b'\n', &held[..before]).map_or(0, |at| at + 1);
    let end = line_start(held.len());
    let open_key = memmem::rfind(&held[..end], b"-----BEGIN").filter(|&begin| {
        let key = &held[begin..end];
        memmem::find(key, b"PRIVATE KEY").is_some() && memmem::find(key, b"-----END").is_none()
    });
    open_key.map_or(end, line_start)
}

/// Scrubs the text as a reader would see it, and then whatever the sequences themselves carry.
fn scrub(output: &str, scrubber: &Scrubber) -> String {
    let output =
        if output.contains('\x1b') { scrub_visible(output, scrubber) } else { output.into() };
    scrubber.text(&output).into_owned()
}

fn scrub_visible<'a>(output: &'a str, scrubber: &Scrubber) -> Cow<'a, str> {
    // `origins` maps each byte of `visible`, and its end, to its place in `output`.
    let (mut visible, mut origins) = (String::new(), Vec::new());
    for (kind, range) in escapes::split(output) {
        match kind {
            Kind::Text => {
                visible.push_str(&output[range.clone()]);
                origins.extend(range);
            }
            Kind::Style => {}
            Kind::Sequence | Kind::Unfinished => {
                visible.push(' ');
                origins.push(range.start);
            }
        }
    }
    origins.push(output.len());
    let Cow::Owned(clean) = scrubber.text(&visible) else { return output.into() };

    // Only the stretch from the first secret to the last loses its sequences.
    let before = common_length(visible.chars(), clean.chars());
    let after = common_length(visible[before..].chars().rev(), clean[before..].chars().rev());
    let (start, end) = (origins[before], origins[visible.len() - after]);
    let styles = escapes::split(&output[start..end]).filter(|(kind, _)| *kind == Kind::Style);
    let last_style = styles.last().map_or("", |(_, range)| &output[start..end][range]);
    [&output[..start], &clean[before..clean.len() - after], last_style, &output[end..]]
        .concat()
        .into()
}

fn common_length(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(same, _)| same.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const TOKEN: &str = concat!("ghp", "_FAKE567890abcdefghijklmnopqrstuvwxyz");

    fn replay<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<(Time, String)> {
        let (mut stream, scrubber) = (Holdback::default(), Scrubber::new([7; 32]));
        let timed = (0..).zip(pieces);
        let mut released: Vec<_> =
            timed.flat_map(|(time, piece)| stream.push(time, piece, &scrubber)).collect();
        released.extend(stream.finish(&scrubber));
        released
    }

    fn in_pieces_of(size: usize, output: &str) -> String {
        replay(output.as_bytes().chunks(size)).into_iter().map(|(_, text)| text).collect()
    }

    #[test]
    fn clean_output_keeps_its_text_and_times() {
        let released = replay([&b"10%"[..], b"\r99% \xc3", b"\xa9\nnext"]);
        let expected = [(0, "10%"), (1, "\r99% "), (2, "é\n"), (2, "next")];
        assert_eq!(released, expected.map(|(time, text)| (time, text.to_owned())));
    }

    #[test]
    fn a_secret_is_found_however_it_is_split() {
        let body = "RkFLRUtFWUZBS0VLRVlGQUtFS0VZRkFLRUtFWUZBS0VLRVlGQUtFS0VZRkFLRUtF";
        let label = "OPENSSH PRIVATE KEY-----";
        let output =
            format!("a {TOKEN} b\r\n-----BEGIN {label}\r\n{body}\r\n-----END {label}\r\nz");
        let whole = in_pieces_of(output.len(), &output);
        assert!(!whole.contains("FAKE") && !whole.contains(body), "{whole}");
        for size in 1..output.len() {
            assert_eq!(in_pieces_of(size, &output), whole);
        }
    }

    #[test]
    fn a_secret_is_found_behind_colours_and_in_titles() {
        let (first, second) = TOKEN.split_at(10);
        let output = format!("\x1b[2Ja \x1b[31m{first}\x1b[0m{second} b\x1b]0;{TOKEN}\x07\n");
        let marker = Scrubber::new([7; 32]).text(TOKEN).into_owned();
        let expected = format!("\x1b[2Ja \x1b[31m{marker}\x1b[0m b\x1b]0;{marker}\x07\n");
        assert_eq!(in_pieces_of(5, &output), expected);
    }

    #[test]
    fn an_endless_line_is_released_between_words() {
        let output = format!("{TOKEN} ").repeat(5_000);
        let released = replay(output.as_bytes().chunks(4_099));
        assert!(released.iter().all(|(_, text)| !text.contains("FAKE") && !text.contains("xyz")));
        assert_eq!(in_pieces_of(4_099, &output).matches("[secret:").count(), 5_000);
    }

    proptest! {
        #[test]
        fn harmless_output_is_unchanged(output in "[\x1b\\[m1é \n]{0,40}", size in 1..9_usize) {
            prop_assert_eq!(in_pieces_of(size, &output), output);
        }
    }
}
