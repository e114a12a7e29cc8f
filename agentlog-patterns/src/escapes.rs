//! Tells a terminal's escape sequences from the text between them.

use std::ops::Range;

const ESCAPE: u8 = 0x1b;
const BELL: u8 = 0x07;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Text,
    /// Sets a colour or a style, and takes no room.
    Style,
    Sequence,
    /// The input ended in the middle of a sequence.
    Unfinished,
}

/// Splits `output` into pieces that cover all of it.
pub fn split(output: &str) -> impl Iterator<Item = (Kind, Range<usize>)> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = output.as_bytes().get(start..).filter(|rest| !rest.is_empty())?;
        let (kind, length) = match memchr::memchr(ESCAPE, rest) {
            Some(0) => sequence(rest).unwrap_or((Kind::Unfinished, rest.len())),
            length => (Kind::Text, length.unwrap_or(rest.len())),
        };
        start += length;
        Some((kind, start - length..start))
    })
}

/// The sequence that `bytes` begins with, by ECMA-48. A malformed one ends where it goes wrong.
fn sequence(bytes: &[u8]) -> Option<(Kind, usize)> {
    let first_from = |from: usize, ends: fn(u8) -> bool| {
        bytes[from..].iter().position(|&byte| ends(byte)).map(|at| from + at)
    };
    let through_final = |at: usize| at + usize::from(bytes[at].is_ascii_graphic());
    match *bytes.get(1)? {
        b'[' => {
            let at = first_from(2, |byte| !(b' '..=b'?').contains(&byte))?;
            Some((if bytes[at] == b'm' { Kind::Style } else { Kind::Sequence }, through_final(at)))
        }
        // A string, such as a window's title. The `ESC \` that ends it is a sequence of its own.
        b']' | b'P' | b'X' | b'^' | b'_' => {
            let at = first_from(2, |byte| matches!(byte, BELL | ESCAPE | b'\n'))?;
            Some((Kind::Sequence, at + usize::from(bytes[at] == BELL)))
        }
        _ => Some((
            Kind::Sequence,
            through_final(first_from(1, |byte| !(b' '..=b'/').contains(&byte))?),
        )),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Kind::*;
    use super::*;

    #[test]
    fn finds_each_kind_of_sequence() {
        let output = "a\x1b[1;31mé\x1b[2J\x1b]0;title\x07\x1b(B\x1bé\x1b[3";
        let pieces: Vec<_> = split(output).map(|(kind, range)| (kind, &output[range])).collect();
        let expected = [
            (Text, "a"),
            (Style, "\x1b[1;31m"),
            (Text, "é"),
            (Sequence, "\x1b[2J"),
            (Sequence, "\x1b]0;title\x07"),
            (Sequence, "\x1b(B"),
            (Sequence, "\x1b"),
            (Text, "é"),
            (Unfinished, "\x1b[3"),
        ];
        assert_eq!(pieces, expected);
    }

    proptest! {
        #[test]
        fn the_pieces_make_up_the_whole(output in "[\x1b\\[\\]Pm;1é\x07\n (]{0,24}") {
            let whole: String = split(&output).map(|(_, range)| &output[range]).collect();
            prop_assert_eq!(whole, output);
        }
    }
}
