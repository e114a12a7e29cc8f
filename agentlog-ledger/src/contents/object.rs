//! The stored form of a content: one zstd frame of a salt and the bytes, named by its own hash.

use std::io::{self, Read};

use crate::event::text::{AddedLines, Text};
use crate::event::version::{Missed, Script, Version};

const SALT_BYTES: usize = 32;
/// More than the index of a workspace that is at its limit, which is the largest object.
const MAX_BYTES: u64 = 24 << 20;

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
        Ok(Self { name: blake3::hash(&frame).to_string(), frame })
    }
}

pub fn is_name(name: &str) -> bool {
    name.len() == 64 && name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// The content of a stored object, which must be the one that `name` names.
pub fn read_checked(file: impl Read, name: &str) -> Result<Vec<u8>, Missed> {
    let frame = read_bounded(file).ok_or(Missed::Damaged)?;
    if blake3::hash(&frame).to_string() != name {
        return Err(Missed::Damaged);
    }
    read(&frame[..]).ok_or(Missed::Damaged)
}

pub fn read(file: impl Read) -> Option<Vec<u8>> {
    let mut decoder = zstd::Decoder::new(file).ok()?;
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
    let hashes = contents.into_iter().flatten().filter_map(|content| content?.hash);
    hashes.filter(|hash| is_name(hash)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_depends_on_the_secret_and_vouches_for_the_content() {
        let [one, same, other] = [1, 1, 2].map(|key| Object::new(&[key; 32], b"1234").unwrap());
        assert_eq!(one.name, same.name);
        assert_eq!(read_checked(&one.frame[..], &one.name).unwrap(), b"1234");
        assert_eq!(read_checked(&other.frame[..], &one.name), Err(Missed::Damaged));
    }

    #[test]
    fn a_bomb_is_refused_although_its_hash_is_right() {
        let bomb = Object::new(&[0; 32], &vec![0; MAX_BYTES as usize + 1]).unwrap();
        assert_eq!(read_checked(&bomb.frame[..], &bomb.name), Err(Missed::Damaged));
    }

    #[test]
    fn a_line_can_name_nothing_but_objects() {
        let hash = "a".repeat(64);
        let line =
            format!(r#"{{"path":"/f","before":{{"hash":"../x"}},"after":{{"hash":"{hash}"}}}}"#);
        assert_eq!(named_by("version", line.as_bytes()), [hash]);
    }
}
