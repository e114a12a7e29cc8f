//! The stored form of a content: one zstd frame of a salt and the bytes, named by its own hash.
//!
//! A version of a large file may be stored as its difference from an earlier one, its base. A
//! skippable frame then names the base, which is always whole.

use std::io::{self, Read, Write};

use crate::event::text::{AddedLines, Text};
use crate::event::version::{Missed, Script, Version};

const SALT_BYTES: usize = 32;
/// More than the index of a workspace that is at its limit, which is the largest object.
const MAX_BYTES: u64 = 24 << 20;

/// The magic number of a skippable frame, and the length of a name.
const BASE_FRAME: [u8; 8] = [0x50, 0x2a, 0x4d, 0x18, 64, 0, 0, 0];
/// Reaches from the end of the largest file back to the start of its base.
const WINDOW_LOG: u32 = 24;

pub struct Object {
    pub name: String,
    pub frame: Vec<u8>,
}

impl Object {
    /// Under one `secret`, equal contents give one object. The secret is never stored, so the salt
    /// is lost with the object, and then its name cannot confirm a guess.
    pub fn new(secret: &[u8; 32], content: &[u8]) -> io::Result<Self> {
        let salt = blake3::keyed_hash(secret, content);
        let mut frame = Vec::new();
        zstd::stream::copy_encode(salt.as_bytes().chain(content), &mut frame, 1)?;
        Ok(Self::named(frame))
    }

    /// The same, as its difference from the object `base`, which holds `earlier`.
    pub fn difference(
        secret: &[u8; 32],
        content: &[u8],
        base: &str,
        earlier: &[u8],
    ) -> io::Result<Self> {
        let start = [&BASE_FRAME, base.as_bytes()].concat();
        let mut encoder = zstd::Encoder::with_ref_prefix(start, 1, earlier)?;
        encoder.window_log(WINDOW_LOG)?;
        encoder.long_distance_matching(true)?;
        encoder.write_all(blake3::keyed_hash(secret, content).as_bytes())?;
        encoder.write_all(content)?;
        Ok(Self::named(encoder.finish()?))
    }

    fn named(frame: Vec<u8>) -> Self {
        Self { name: blake3::hash(&frame).to_string(), frame }
    }
}

pub fn is_name(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The content of the object `name`. `open` gives any object's file, which is checked here.
pub fn read_checked<R: Read>(
    name: &str,
    open: impl Fn(&str) -> Result<R, Missed>,
) -> Result<Vec<u8>, Missed> {
    let checked = |name: &str| {
        let file = open(Some(name).filter(|it| is_name(it)).ok_or(Missed::Damaged)?)?;
        read_bounded(file).filter(|it| blake3::hash(it).to_string() == name).ok_or(Missed::Damaged)
    };
    let frame = checked(name)?;
    let content = match frame.strip_prefix(&BASE_FRAME).and_then(|rest| rest.split_at_checked(64)) {
        None => read(&frame[..]),
        Some((base, difference)) => {
            let earlier = read(&checked(&String::from_utf8_lossy(base))?[..]);
            earlier.and_then(|it| unsalted(zstd::Decoder::with_ref_prefix(difference, &it).ok()?))
        }
    };
    content.ok_or(Missed::Damaged)
}

/// The content of a whole object.
pub fn read(file: impl Read) -> Option<Vec<u8>> {
    unsalted(zstd::Decoder::new(file).ok()?)
}

fn unsalted(mut decoder: impl Read) -> Option<Vec<u8>> {
    decoder.read_exact(&mut [0; SALT_BYTES]).ok()?;
    read_bounded(decoder)
}

fn read_bounded(source: impl Read) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let length = source.take(MAX_BYTES + 1).read_to_end(&mut bytes).ok()?;
    (length as u64 <= MAX_BYTES).then_some(bytes)
}

/// The objects that a ledger line needs. The copy made at the start is not among them.
pub fn named_by(kind: &str, line: &[u8]) -> Vec<String> {
    let contents = match kind {
        "version" => serde_json::from_slice(line).map(|it: Version| [it.before, it.after]),
        "script" => serde_json::from_slice(line).map(|it: Script| [Some(it.content), None]),
        "text" => serde_json::from_slice(line).map(|it: Text| [Some(it.content), None]),
        "added_lines" => serde_json::from_slice(line).map(|it: AddedLines| [it.before, it.after]),
        _ => return Vec::new(),
    };
    let hashes = contents.into_iter().flatten().flatten().flat_map(|it| [it.hash, it.base]);
    hashes.flatten().filter(|hash| is_name(hash)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_depends_on_the_secret_and_vouches_for_the_content() {
        let [one, same, other] = [1, 1, 2].map(|key| Object::new(&[key; 32], b"1234").unwrap());
        assert_eq!(one.name, same.name);
        assert_eq!(read_checked(&one.name, |_| Ok(&one.frame[..])).unwrap(), b"1234");
        assert_eq!(read_checked(&one.name, |_| Ok(&other.frame[..])), Err(Missed::Damaged));
    }

    #[test]
    fn a_bomb_is_refused_although_its_hash_is_right() {
        let bomb = Object::new(&[0; 32], &vec![0; MAX_BYTES as usize + 1]).unwrap();
        assert_eq!(read_checked(&bomb.name, |_| Ok(&bomb.frame[..])), Err(Missed::Damaged));
    }

    #[test]
    fn a_line_can_name_nothing_but_objects() {
        let hash = "a".repeat(64);
        let line =
            format!(r#"{{"path":"/f","before":{{"hash":"../x"}},"after":{{"hash":"{hash}"}}}}"#);
        assert_eq!(named_by("version", line.as_bytes()), [hash]);
    }
}
