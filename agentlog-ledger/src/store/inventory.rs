//! Checks a session's stored contents against the lines that name them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};

use anyhow::Result;
use serde::Serialize;

use super::session::Session;
use super::verified::Verified;
use crate::contents::{self, object};
use crate::event::content::Transcript;
use crate::format;

const NAMING_KINDS: [&str; 5] = ["version", "script", "text", "added_lines", "transcript"];

/// Some bytes of a side file, and the hash that a line gives them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Piece {
    pub file: String,
    offset: u64,
    /// Absent for the whole file.
    length: Option<u64>,
    hash: String,
}

impl Piece {
    pub fn named_by(line: &str) -> Vec<Self> {
        let file = |name: &str| format!("{}/{name}", contents::FOLDER);
        match format::kind_of(line.as_bytes()) {
            Some("transcript") => Vec::from_iter(serde_json::from_str(line).map(
                |Transcript { offset, length, hash }| Self {
                    file: file(contents::TRANSCRIPT),
                    offset,
                    length: Some(length),
                    hash,
                },
            )),
            kind => {
                let names = object::named_by(kind.unwrap_or_default(), line.as_bytes());
                let whole =
                    |hash: String| Self { file: file(&hash), offset: 0, length: None, hash };
                names.into_iter().map(whole).collect()
            }
        }
    }

    /// Whether its file holds nothing else.
    pub fn is_whole_file(&self) -> bool {
        self.length.is_none()
    }
}

/// The files that a session's lines name.
#[derive(Default, Serialize)]
pub struct Inventory {
    pub intact: u64,
    /// Erased, or left out of a bundle.
    pub absent: u64,
    pub damaged: Vec<String>,
}

impl Inventory {
    /// The report must have counted the lines, so that only the blocks that matter are opened.
    pub fn take(verified: &Verified) -> Result<Self> {
        let blocks = NAMING_KINDS.iter().filter_map(|kind| verified.report.blocks_with.get(*kind));
        let (mut cursor, mut files) = (verified.read()?, BTreeMap::<_, BTreeSet<_>>::new());
        for first_seq in blocks.flatten().collect::<BTreeSet<_>>() {
            cursor = cursor.skip_to(*first_seq);
            let Some(lines) = cursor.next_lines()? else { break };
            for piece in lines.iter().flat_map(|(_, line)| Piece::named_by(line)) {
                files.entry(piece.file.clone()).or_default().insert(piece);
            }
        }
        let mut inventory = Self::default();
        for (name, pieces) in files {
            match matches(&verified.session, &name, &pieces) {
                Ok(true) => inventory.intact += 1,
                Err(error) if error.kind() == ErrorKind::NotFound => inventory.absent += 1,
                Ok(false) | Err(_) => inventory.damaged.push(name),
            }
        }
        Ok(inventory)
    }
}

fn matches(session: &Session, name: &str, pieces: &BTreeSet<Piece>) -> io::Result<bool> {
    let (mut file, mut end) = (session.side_file(name)?, 0);
    for piece in pieces {
        // Pieces never overlap, and refusing those that do keeps the work within the file's size.
        if piece.offset < end {
            return Ok(false);
        }
        file.seek(SeekFrom::Start(piece.offset))?;
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader((&file).take(piece.length.unwrap_or(u64::MAX)))?;
        if hasher.finalize().to_hex().as_str() != piece.hash {
            return Ok(false);
        }
        end = piece.offset + hasher.count();
    }
    Ok(true)
}
