//! Turns the bytes that a process chose into text, and that text into something safe to print.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

/// Writes bytes as text from which [`to_bytes`] restores them.
///
/// A byte that is not UTF-8 becomes `\xNN`, and a backslash that would read as such an escape
/// becomes `\x5c`.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && !bytes.contains(&b'\\')
    {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len() + 8);
    for chunk in bytes.utf8_chunks() {
        let valid = chunk.valid();
        for (at, character) in valid.char_indices() {
            match escaped_byte(&valid.as_bytes()[at..]) {
                Some(_) => text.push_str("\\x5c"),
                None => text.push(character),
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    Cow::Owned(text)
}

/// [`from_bytes`] for a path, an argument or a variable.
pub fn from_os(name: impl AsRef<OsStr>) -> String {
    from_bytes(name.as_ref().as_bytes()).into_owned()
}

/// Splits arguments that each end with a NUL. The last may lack it, if it was cut.
pub fn split_arguments(bytes: &[u8]) -> Vec<String> {
    let arguments = bytes.split_inclusive(|byte| *byte == 0);
    arguments.map(|it| from_bytes(it.strip_suffix(b"\0").unwrap_or(it)).into()).collect()
}

/// Reads a file that people pass around, which may come back with a byte-order mark or as UTF-16.
pub fn from_saved(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// [`from_saved`], with any editor's line endings made `\n`.
pub fn from_edited(bytes: &[u8]) -> String {
    from_saved(bytes).trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The inverse of [`from_bytes`].
pub fn to_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text.as_bytes();
    while let Some(&first) = rest.first() {
        let (byte, length) = escaped_byte(rest).map_or((first, 1), |byte| (byte, 4));
        bytes.push(byte);
        rest = &rest[length..];
    }
    bytes
}

fn escaped_byte(text: &[u8]) -> Option<u8> {
    let digit = |byte| match byte {
        b'0'..=b'9' => Some(byte - b'0'),
        b'a'..=b'f' => Some(byte - b'a' + 10),
        _ => None,
    };
    match *text {
        [b'\\', b'x', high, low, ..] => Some(digit(high)? << 4 | digit(low)?),
        _ => None,
    }
}

/// Escapes whatever could move a terminal's cursor, or hide or reorder the text around it.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain(text) || !text.chars().any(is_deceptive) {
        return Cow::Borrowed(text);
    }
    let mut safe = String::with_capacity(text.len() + 8);
    for character in text.chars() {
        let _ = match character {
            '\n' | '\r' | '\t' => write!(safe, "{}", character.escape_default()),
            _ if !is_deceptive(character) => safe.write_char(character),
            _ if character.is_ascii() => write!(safe, "\\x{:02x}", u32::from(character)),
            _ => write!(safe, "{}", character.escape_unicode()),
        };
    }
    Cow::Owned(safe)
}

/// Whether it is all printable ASCII. With no early way out, this is done many bytes at a time.
#[inline]
pub fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |is_plain, byte| is_plain & (b' '..=b'~').contains(&byte))
}

/// Controls, direction overrides, zero-width marks and the invisible tag characters.
pub fn is_deceptive(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{061c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn escapes_only_what_it_must() {
        assert_eq!(from_bytes("é\\n\\xZZ\\xFF".as_bytes()), "é\\n\\xZZ\\xFF");
        assert_eq!(from_bytes(b"a\xff\xfe"), "a\\xff\\xfe");
        assert_eq!(from_bytes(b"a\\xff"), "a\\x5cxff");
    }

    #[test]
    fn printable_text_cannot_steer_a_terminal() {
        assert_eq!(printable("a\x1b[2J\n\u{9b}\u{202e}é"), "a\\x1b[2J\\n\\u{9b}\\u{202e}é");
    }

    proptest! {
        #[test]
        fn bytes_survive_the_round_trip(
            bytes in prop::collection::vec(prop::sample::select(&b"\\x5cf\xff\xc3\xa9"[..]), 0..24)
        ) {
            prop_assert_eq!(to_bytes(&from_bytes(&bytes)), bytes);
        }
    }
}
