//! The names of the files in a store, and the careful ways to read and write them.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

use super::place::Place;
use crate::text;

/// Root-only, because whoever can open a file can lock it and so stall every recorder.
pub const LOCK: &str = "store.lock";
pub const STORE_ID: &str = "store.id";
pub const LOG: &str = "store.log";
/// An empty file, made once the log has an entry, so that an emptied log is not taken for a new one.
pub const USED: &str = "store.used";
pub const SETTINGS: &str = "settings.toml";
pub const HOST_KEY: &str = "host.key";
/// The public half of every host key that the store has had, the newest last.
pub const PUBLIC_KEYS: &str = "host.pub";
/// The root-only secret behind each session's fingerprint key.
pub const SECRET: &str = "fingerprint.key";
pub const SESSIONS: &str = "sessions";
/// Anchors that are still to be delivered.
pub const OUTBOX: &str = "outbox";

// In a session's folder:
pub const LEDGER: &str = "ledger.jsonl.zst";
pub const HEAD: &str = "head";
/// The uid whose quota the session counts against.
pub const STARTED_BY: &str = "started_by";
/// A copy of each anchor that was made.
pub const ANCHORS: &str = "anchors";
/// What a timestamp authority answered for each of those.
pub const TIMESTAMPS: &str = "timestamps";
/// What the recorder could not say in the ledger. It is removed if it stays empty.
pub const RECORDER_LOG: &str = "recorder.log";

pub const PUBLIC: u32 = 0o644;
pub const PRIVATE: u32 = 0o600;

const MAX_TEXT: u64 = 1 << 30;

/// Opens a regular file. A copied session may hold a pipe or a device in its place.
pub fn open(path: &Path) -> io::Result<File> {
    Place::of_input(path)?.open_regular()
}

/// As [`open`], but through no link, with which a copied session could name the reader's files.
pub fn open_below(folder: &Path, name: &str) -> io::Result<File> {
    Place::below(folder, name)?.open_regular()
}

/// Opens a file or a pipe that the user has named.
pub fn open_named(path: &Path) -> io::Result<File> {
    Place::of_input(path)?.open_stream()
}

/// Whether a relative name can only lead below the folder that it is joined to.
pub fn stays_inside(name: &str) -> bool {
    name.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\\'))
}

/// Reads a file that people edit and pass around, which may come back as UTF-16.
pub fn read_text(path: &Path) -> io::Result<String> {
    let mut bytes = Vec::new();
    if open_named(path)?.take(MAX_TEXT).read_to_end(&mut bytes)? as u64 == MAX_TEXT {
        return Err(io::Error::other("it is over 1 GiB; split it"));
    }
    Ok(text::from_saved(&bytes))
}

/// Creates a file with exactly this mode, whatever the umask.
pub fn create(path: &Path, mode: u32) -> io::Result<File> {
    let file = OpenOptions::new().read(true).write(true).create_new(true).mode(mode).open(path)?;
    file.set_permissions(Permissions::from_mode(mode))?;
    Ok(file)
}

/// Creates a folder with exactly this mode, unless it exists.
pub fn create_folder(path: &Path, mode: u32) -> io::Result<()> {
    match fs::DirBuilder::new().mode(mode).create(path) {
        Ok(()) => fs::set_permissions(path, Permissions::from_mode(mode)),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        Err(error) => Err(error),
    }
}

/// Replaces a file so that a crash leaves either the old one or the new one.
pub fn replace(folder: &Path, name: &str, content: &[u8], mode: u32) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(content)?;
    file.as_file().set_permissions(Permissions::from_mode(mode))?;
    file.as_file().sync_all()?;
    file.persist(folder.join(name))?;
    sync_folder(folder)
}

pub fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

/// Turns "not found" into `None`.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
