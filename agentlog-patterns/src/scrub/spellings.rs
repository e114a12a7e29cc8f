//! The ways in which one value can be written.
//!
//! Quoting, escaping, letter case and wrapping are undone by [`fold`], on both the value and the
//! text. Encodings cannot be undone without knowing where they begin, so [`of`] lists them.

use std::ops::Range;

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, Encoding, HEXLOWER};

/// A shorter stretch of an encoding could turn up by chance.
const SHORTEST_ENCODED: usize = 10;

pub struct Spelling {
    pub folded: Vec<u8>,
    /// The character before, or after, also holds some bits of the value.
    pub spills: [bool; 2],
}

/// The value itself, and its encodings wherever it may fall within the encoded data.
pub fn of(value: &str) -> Vec<Spelling> {
    let mut spellings = vec![Spelling { folded: folded(value.as_bytes()), spills: [false; 2] }];
    for (encoding, group) in [(&HEXLOWER, 1), (&BASE64_NOPAD, 3), (&BASE32_NOPAD, 5)] {
        let encoded = (0..group).map(|offset| encoded(value.as_bytes(), encoding, offset));
        spellings.extend(encoded.filter(|it| it.folded.len() >= SHORTEST_ENCODED));
    }
    spellings
}

/// The characters that depend on `value` alone, when `offset` other bytes come before it.
fn encoded(value: &[u8], encoding: &Encoding, offset: usize) -> Spelling {
    let text = encoding.encode(&[&vec![0; offset], value].concat());
    let (width, start, end) = (encoding.bit_width(), 8 * offset, 8 * (offset + value.len()));
    Spelling {
        folded: folded(&text.as_bytes()[start.div_ceil(width)..end / width]),
        spills: [start % width != 0, end % width != 0],
    }
}

pub fn folded(text: &[u8]) -> Vec<u8> {
    let mut folded = Vec::with_capacity(text.len());
    fold(text, |byte, _| folded.push(byte));
    folded
}

/// Gives each byte that counts, with the place in `text` that it comes from.
pub fn fold(text: &[u8], mut take: impl FnMut(u8, Range<usize>)) {
    let mut at = 0;
    while at < text.len() {
        let (byte, length) = match text[at] {
            b'%' | b'\\' => unescaped(&text[at..]),
            byte => (byte, 1),
        };
        match byte {
            // A dot is how a host's name wraps.
            b'\n' | b'\r' | b'.' | b'\\' | b'"' | b'\'' => {}
            // The alphabet of base64 in URLs, and a space in a form.
            b'-' | b' ' => take(b'+', at..at + length),
            b'_' => take(b'/', at..at + length),
            _ => take(byte.to_ascii_lowercase(), at..at + length),
        }
        at += length;
    }
}

/// The byte that `text` begins with, and how long it is written.
fn unescaped(text: &[u8]) -> (u8, usize) {
    let (digits, length) = match *text {
        [b'%', high, low, ..] => ([high, low], 3),
        [b'\\', b'x', high, low, ..] => ([high, low], 4),
        [b'\\', b'u', b'0', b'0', high, low, ..] => ([high, low], 6),
        [b'\\', b'n' | b'r', ..] => return (b'\n', 2),
        _ => return (text[0], 1),
    };
    let mut byte = [0];
    hex::decode_to_slice(digits, &mut byte).map_or((text[0], 1), |()| (byte[0], length))
}
