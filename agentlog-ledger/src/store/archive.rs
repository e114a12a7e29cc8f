//! Lists a tar archive, and refuses any that two programs could unpack differently.
//!
//! What verifies must be what an auditor gets from `tar -x`, with any tar and on any file system.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use tar::{EntryType, Header};

use super::layout;

const BLOCK: u64 = 512;
const MAX_MEMBERS: usize = 250_000;
const MAX_EXTENDED_HEADER: u64 = 4096;
const DAMAGED: &str = "the archive is damaged";

/// Where each file's bytes are.
pub fn list(file: &File) -> Result<BTreeMap<String, Range<u64>>> {
    let (size, mut members, mut names) =
        (file.metadata()?.len(), BTreeMap::new(), Names::default());
    let (mut archive, mut end) = (tar::Archive::new(file), 0);
    for (number, entry) in archive.entries_with_seek().context(DAMAGED)?.raw(true).enumerate() {
        ensure!(number < MAX_MEMBERS, "it has over {MAX_MEMBERS} members");
        let mut entry = entry.context(DAMAGED)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
        ensure!(is_plain(entry.header()), "tar programs differ on the header of `{path}`");
        let start = entry.raw_file_position();
        let range = start..start.saturating_add(entry.size());
        // Even the last member is followed by a block, which marks the end.
        let is_followed = range.end <= size && range.end.next_multiple_of(BLOCK) + BLOCK <= size;
        ensure!(is_followed, "the archive is cut short at `{path}`");
        end = range.end.next_multiple_of(BLOCK);
        let name = path.strip_prefix("./").unwrap_or(&path);
        match entry.header().entry_type() {
            EntryType::XHeader => check_extended_header(&mut entry)?,
            // tar reads on from the header, where a library skips that many bytes.
            EntryType::Directory if !range.is_empty() => bail!("the folder `{path}` has a size"),
            EntryType::Directory if path == "./" || path == "." => {}
            EntryType::Directory => names.add(name.strip_suffix('/').unwrap_or(name), false)?,
            EntryType::Regular => {
                names.add(name, true)?;
                members.insert(name.to_owned(), range);
            }
            EntryType::Symlink | EntryType::Link => bail!("`{path}` is a link"),
            _ => bail!("`{path}` is not a plain file"),
        }
    }
    ensure!(is_zero_from(file, end)?, "it goes on after the block that marks its end");
    Ok(members)
}

/// Whether its name, size and checksum can be read in only one way.
fn is_plain(header: &Header) -> bool {
    let is_octal = |field: &[u8]| {
        let field = &field[field.iter().take_while(|byte| **byte == b' ').count()..];
        let digits = field.iter().take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        digits > 0 && field[digits..].iter().all(|byte| matches!(byte, b' ' | 0))
    };
    // Where POSIX has the start of a long name, GNU has a time, which some take for a name.
    let has_one_name =
        header.as_ustar().is_some() || header.as_gnu().is_some_and(|it| it.atime[0] == 0);
    let old = header.as_old();
    // A size of 8 GiB or more is written in binary.
    let has_one_size = is_octal(&old.size) || old.size.starts_with(&[0x80, 0, 0, 0]);
    has_one_name && has_one_size && is_octal(&old.cksum)
}

/// The names so far, as a file system that ignores case would see them.
#[derive(Default)]
struct Names {
    files: HashSet<String>,
    folders: HashSet<String>,
}

impl Names {
    fn add(&mut self, name: &str, is_file: bool) -> Result<()> {
        ensure!(layout::stays_inside(name), "the path `{name}` could escape its folder");
        let is_portable = |part: &str| {
            part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._- ".contains(&byte))
                && !part.ends_with(['.', ' '])
        };
        ensure!(name.split('/').all(is_portable), "some systems would rename `{name}`");
        let folded = name.to_ascii_lowercase();
        let above = folded.match_indices('/').map(|(at, _)| &folded[..at]);
        for folder in above.chain((!is_file).then_some(&*folded)) {
            ensure!(!self.files.contains(folder), "`{folder}` is in it twice");
            self.folders.insert(folder.to_owned());
        }
        let is_new = !is_file || (!self.folders.contains(&folded) && self.files.insert(folded));
        ensure!(is_new, "`{name}` is in it twice");
        Ok(())
    }
}

/// Some tools add times and owners this way when they repack. A name or a size would mislead.
fn check_extended_header(entry: &mut tar::Entry<&File>) -> Result<()> {
    const HARMLESS: [&str; 7] = ["atime", "ctime", "mtime", "uid", "gid", "uname", "gname"];
    ensure!(entry.size() <= MAX_EXTENDED_HEADER, "an extended header is too large");
    // The library stops at an empty line, and another reader might not.
    for record in io::read_to_string(entry).context(DAMAGED)?.split_inclusive('\n') {
        let rest = record.strip_prefix(&format!("{} ", record.len()));
        let setting = rest.and_then(|rest| rest.strip_suffix('\n')?.split_once('='));
        let (key, _) = setting.context("an extended header is malformed")?;
        ensure!(HARMLESS.contains(&key), "an extended header sets `{key}`");
    }
    Ok(())
}

/// Some programs read on past the end mark, and `tar -i` always does.
fn is_zero_from(mut file: &File, offset: u64) -> io::Result<bool> {
    file.seek(SeekFrom::Start(offset))?;
    let mut rest = BufReader::new(file);
    while !rest.fill_buf()?.is_empty() {
        if rest.buffer().iter().any(|byte| *byte != 0) {
            return Ok(false);
        }
        rest.consume(rest.buffer().len());
    }
    Ok(true)
}
