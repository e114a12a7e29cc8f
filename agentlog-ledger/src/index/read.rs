//! Hands out the sections of an index that match their sealed hashes, and no others.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

use super::{FILE_NAME, Part, Section};
use crate::store::Verified;

/// Several times the most that the recorder puts in a section.
const LONGEST_SECTION: u64 = 64 << 20;

pub struct Index(File);

impl Index {
    /// The seals of a damaged or untrusted ledger vouch for nothing, and a redacted bundle's
    /// answers must come from the lines that it shows.
    pub fn open(Verified { session, report }: &Verified) -> Option<Self> {
        if report.key.is_none() || report.verdict.is_damaged() || report.withheld.total() > 0 {
            return None;
        }
        let file = session.side_file(FILE_NAME).ok()?;
        (file.metadata().ok()?.len() > 0).then_some(Self(file))
    }

    pub fn lines(&self, part: &Part) -> Option<String> {
        self.text(part, part.lines)
    }

    pub fn shapes(&self, part: &Part) -> Option<String> {
        self.text(part, part.shapes)
    }

    /// An empty file in memory, for [`Self::copy_rows`].
    pub fn blank_copy() -> Option<File> {
        let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
        memfd_create("index", flags).ok().map(File::from)
    }

    /// DuckDB reads the rows later, and by path. So it gets a copy that nothing can change, and it
    /// is the copy that is checked.
    pub fn copy_rows(&self, part: &Part, mut copy: &File) -> Option<()> {
        let mut bytes = self.bytes(part.rows)?;
        copy.write_all(&bytes).ok()?;
        fcntl_add_seals(copy, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK).ok()?;
        copy.read_exact_at(&mut bytes, 0).ok()?;
        (copy.metadata().ok()?.len() == part.rows.length).then_some(())?;
        self.check(part, part.rows, &bytes)
    }

    fn text(&self, part: &Part, section: Section) -> Option<String> {
        let bytes = self.bytes(section)?;
        self.check(part, section, &bytes)?;
        String::from_utf8(zstd::decode_all(&bytes[..]).ok()?).ok()
    }

    fn bytes(&self, Section { offset, length, .. }: Section) -> Option<Vec<u8>> {
        let mut bytes = vec![0; (length <= LONGEST_SECTION).then_some(length as usize)?];
        self.0.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
    }

    fn check(&self, part: &Part, section: Section, bytes: &[u8]) -> Option<()> {
        let mut key = [0; 32];
        self.0.read_exact_at(&mut key, part.offset).ok()?;
        (blake3::keyed_hash(&key, bytes) == section.hash.0).then_some(())
    }
}
