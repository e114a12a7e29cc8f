//! The list of the files that were copied at the start, and of the packs that hold them.
//!
//! For each pack there is its name, its number of files, and a record for each of those. A pack is
//! an object of its files' contents, one after another. A record holds only the part of its path
//! that differs from the one before, as the recorder has two indexes in memory at the start.

use std::ops::Range;

use zerocopy::{FromBytes, IntoBytes};

use super::Stamp;

const MAGIC: &[u8] = b"agentlog start 1\n";
pub const PACK_FILES: usize = 128;
const NAME_BYTES: usize = 64;

pub struct Pack<'a> {
    pub name: &'a str,
    pub files: Vec<Packed>,
}

pub struct Packed {
    pub path: Vec<u8>,
    pub stamp: Stamp,
    /// The stamp vouches for the content, so a later session need not read the file.
    pub is_settled: bool,
}

impl Pack<'_> {
    /// Each file with its place in the pack.
    pub fn places(&self) -> impl Iterator<Item = (&Packed, Range<usize>)> {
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
    index.push(pack.files.len() as u8);
    let mut previous: &[u8] = &[];
    for Packed { path, stamp, is_settled } in &pack.files {
        let shared = path.iter().zip(previous).take_while(|(one, other)| one == other).count();
        index.extend_from_slice(stamp.as_bytes());
        index.push((*is_settled).into());
        index.extend_from_slice(&(shared as u16).to_le_bytes());
        index.extend_from_slice(&((path.len() - shared) as u16).to_le_bytes());
        index.extend_from_slice(&path[shared..]);
        previous = path;
    }
}

/// The packs, as far as the index makes sense.
pub fn packs(index: &[u8]) -> impl Iterator<Item = Pack<'_>> {
    let mut rest = index.strip_prefix(MAGIC).unwrap_or_default();
    std::iter::from_fn(move || {
        let name = str::from_utf8(rest.split_off(..NAME_BYTES)?).ok()?;
        let mut files: Vec<Packed> = Vec::new();
        for _ in 0..*rest.split_off_first()? {
            files.push(record(&mut rest, files.last().map_or(&[], |file| &file.path))?);
        }
        Some(Pack { name, files })
    })
}

fn record(rest: &mut &[u8], previous: &[u8]) -> Option<Packed> {
    let stamp = Stamp::read_from_bytes(rest.split_off(..size_of::<Stamp>())?).ok()?;
    let is_settled = *rest.split_off_first()? != 0;
    let (shared, own) = (length(rest)?, length(rest)?);
    let path = [previous.get(..shared)?, rest.split_off(..own)?].concat();
    Some(Packed { path, stamp, is_settled })
}

fn length(rest: &mut &[u8]) -> Option<usize> {
    Some(u16::from_le_bytes(rest.split_off(..2)?.try_into().ok()?).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_that_is_cut_yields_only_whole_packs() {
        let paths = ["/work/a/one", "/work/a/other", "/work/b"].map(str::as_bytes);
        let file =
            |path: &[u8]| Packed { path: path.into(), stamp: Stamp::default(), is_settled: true };
        let mut index = Vec::new();
        append(&mut index, &Pack { name: &"0".repeat(NAME_BYTES), files: paths.map(file).into() });
        let read: Vec<_> = packs(&index).flat_map(|pack| pack.files).map(|it| it.path).collect();
        assert_eq!(read, paths);
        assert!((0..index.len()).all(|cut| packs(&index[..cut]).next().is_none()));
    }
}
