//! Reads a bundle, which may be hostile. No name in it ever reaches the file system.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::{archive, layout};
use crate::format::{self, Form};

pub const MANIFEST: &str = "manifest.json";
/// Takes the ledger's place when lines are withheld.
pub const REDACTED_LEDGER: &str = "redacted.zst";
pub const FORMAT: &str = "agentlog-bundle";
pub const VERSION: u32 = 1;

const MAX_MANIFEST: u64 = 1 << 20;
/// A ledger may expand to this much, plus so many times its own size. Real ones expand tenfold.
const FREE_EXPANSION: u64 = 256 << 20;
const MAX_RATIO: u64 = 200;

pub struct Bundle {
    archive: Mutex<File>,
    members: BTreeMap<String, Range<u64>>,
    pub form: Form,
    /// A private copy, which cannot change after it is checked.
    pub ledger: File,
}

impl Bundle {
    pub fn is_one(file: &File) -> bool {
        let mut magic = [0; 5];
        file.read_exact_at(&mut magic, 257).is_ok() && magic == *b"ustar"
    }

    pub fn open(archive: File) -> Result<Self> {
        let members = archive::list(&archive)?;
        let manifest = members.get(MANIFEST).context("it has no manifest.json")?;
        ensure!(manifest.end - manifest.start <= MAX_MANIFEST, "its manifest is too large");
        check_manifest(unpack(&archive, manifest)?)?;
        let (form, range) = match (members.get(layout::LEDGER), members.get(REDACTED_LEDGER)) {
            (Some(range), None) => (Form::Whole, range),
            (None, Some(range)) => (Form::Redacted, range),
            _ => bail!("it must hold exactly one ledger"),
        };
        let ledger = unpack(&archive, range).context("cannot copy its ledger; check TMPDIR")?;
        let limit = FREE_EXPANSION + (range.end - range.start) * MAX_RATIO;
        ensure!(
            format::expands_within(&ledger, limit)?,
            "its ledger expands to over {MAX_RATIO} times its size, like a decompression bomb"
        );
        Ok(Self { archive: Mutex::new(archive), members, form, ledger })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.members.keys().map(String::as_str)
    }

    pub fn member(&self, name: &str) -> io::Result<File> {
        let range = self.members.get(name).ok_or(ErrorKind::NotFound)?;
        unpack(&self.archive.lock().unwrap_or_else(PoisonError::into_inner), range)
    }
}

fn check_manifest(file: File) -> Result<()> {
    #[derive(Deserialize)]
    struct Manifest {
        format: String,
        version: u32,
    }
    let Manifest { format, version } =
        serde_json::from_reader(BufReader::new(file)).context("its manifest is damaged")?;
    ensure!(format == FORMAT, "its manifest is not agentlog's");
    ensure!(version == VERSION, "it has bundle format {version}, which needs a newer agentlog");
    Ok(())
}

/// Copies a member to a file that has no name, and so is never left behind.
fn unpack(mut archive: &File, range: &Range<u64>) -> io::Result<File> {
    let mut copy = tempfile::tempfile()?;
    archive.seek(SeekFrom::Start(range.start))?;
    io::copy(&mut archive.take(range.end - range.start), &mut copy)?;
    copy.rewind()?;
    Ok(copy)
}
