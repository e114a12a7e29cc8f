//! The list of the files that were copied at the start, and of the packs that hold them.
//!
//! For each pack there is its name, its number of files, and a record for each of those. A pack is
//! an object of its files' contents, one after another.

use std::ops::Range;

use zerocopy::{FromBytes, IntoBytes};

use super::disk::Stamp;

const MAGIC: &[u8] = b"agentlog start 1\n";
const NAME_BYTES: usize = 64;

pub struct Pack<'a> {
    pub name: &'a str,
    pub files: Vec<Packed<'a>>,
}

pub struct Packed<'a> {
    pub path: &'a [u8],
    pub stamp: Stamp,
    /// The stamp vouches for the content, so a later session need not read the file.
    pub is_settled: bool,
}

impl Pack<'_> {
    /// Each file with its place in the pack.
    pub fn places(&self) -> impl Iterator<Item = (&Packed<'_>, Range<usize>)> {
        self.files.iter().scan(0_usize, |end, file| {
            let start = *end;
            *end = start.saturating_add(file.stamp.size as usize);
            Some((file, start..*end))
        })
    }
}

pub fn append(index: &mut Vec<u8>, pack: &Pack) {
    if index.is_empty() {
        index.extend(MAGIC);
    }
    index.extend(pack.name.as_bytes());
    index.extend((pack.files.len() as u32).to_le_bytes());
    for file in &pack.files {
        index.extend_from_slice(file.stamp.as_bytes());
        index.push(file.is_settled.into());
        index.extend((file.path.len() as u32).to_le_bytes());
        index.extend_from_slice(file.path);
    }
}

/// The packs, as far as the index makes sense.
pub fn packs(index: &[u8]) -> impl Iterator<Item = Pack<'_>> {
    let mut rest = index.strip_prefix(MAGIC).unwrap_or_default();
    std::iter::from_fn(move || {
        let name = str::from_utf8(rest.split_off(..NAME_BYTES)?).ok()?;
        let files = (0..number(&mut rest)?).map(|_| record(&mut rest)).collect::<Option<_>>()?;
        Some(Pack { name, files })
    })
}

fn record<'a>(rest: &mut &'a [u8]) -> Option<Packed<'a>> {
    let stamp = Stamp::read_from_bytes(rest.split_off(..size_of::<Stamp>())?).ok()?;
    let is_settled = *rest.split_off_first()? != 0;
    let length = number(rest)?;
    Some(Packed { path: rest.split_off(..length)?, stamp, is_settled })
}

fn number(rest: &mut &[u8]) -> Option<usize> {
    Some(u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?) as usize)
}
