//! Reads git's index, versions 2 to 4 of `gitformat-index(5)`, one entry at a time.

use std::io::{BufRead, BufReader, Read};

use agentlog_ledger::contents::Stamp;

use super::objects::{self, Id};
use crate::worker::contents::disk;

const SECOND: i64 = 1_000_000_000;
const MAX_PATH_BYTES: usize = 4096;
const HAS_MORE_FLAGS: u8 = 0x40;

/// A file that git tracks, as git last saw it.
pub struct Tracked {
    /// From the top of the working tree.
    pub path: Vec<u8>,
    pub id: Id,
    size: u32,
    /// Absent if the file could have changed again within the same tick of the clock.
    modified: Option<i64>,
}

impl Tracked {
    /// Whether the file with this stamp still has the content `id`.
    pub fn vouches_for(&self, stamp: &Stamp) -> bool {
        self.size == stamp.size as u32 && self.modified == Some(stamp.modified)
    }
}

/// The entries, as far as the file makes sense.
pub fn read(path: &[u8], id_bytes: usize) -> Option<impl Iterator<Item = Tracked> + use<>> {
    let written = disk::stamp(path).ok()?.modified;
    let mut data = BufReader::new(objects::open(path)?);
    let header = bytes(&mut data, 12).filter(|header| header.starts_with(b"DIRC"))?;
    let (version, mut path) = (word(&header, 1), Vec::new());
    Some((0..word(&header, 2)).map_while(move |_| {
        let (stat, id) = (bytes(&mut data, 40)?, bytes(&mut data, id_bytes)?);
        let more_flags = if bytes(&mut data, 2)?[0] & HAS_MORE_FLAGS == 0 { 0 } else { 2 };
        bytes(&mut data, more_flags)?;
        // Version 4 says how much to take off the end of the path before.
        let dropped =
            if version == 4 { objects::distance(&mut data)? as usize } else { path.len() };
        path.truncate(path.len().checked_sub(dropped)?);
        let room = MAX_PATH_BYTES.saturating_sub(path.len());
        data.by_ref().take(room as u64).read_until(0, &mut path).ok()?;
        path.pop().filter(|end| *end == 0)?;
        if version < 4 {
            bytes(&mut data, 7 - (42 + id_bytes + more_flags + path.len()) % 8)?;
        }
        let modified = i64::from(word(&stat, 2)) * SECOND + i64::from(word(&stat, 3));
        let modified = (modified < written).then_some(modified);
        Some(Tracked { path: path.clone(), id, size: word(&stat, 9), modified })
    }))
}

fn bytes(data: &mut impl Read, count: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; count];
    data.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn word(bytes: &[u8], number: usize) -> u32 {
    u32::from_be_bytes(bytes.as_chunks().0[number])
}
