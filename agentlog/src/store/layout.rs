//! The names of the files in a store, and the careful ways to read and write them.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

/// Root-only, because whoever can open a file can lock it and so stall every recorder.
pub const LOCK: &str = "store.lock";
pub const STORE_ID: &str = "store.id";
pub const LOG: &str = "store.log";
pub const SETTINGS: &str = "settings.toml";
pub const HOST_KEY: &str = "host.key";
/// The public half of every host key that the store has had, the newest last.
pub const PUBLIC_KEYS: &str = "host.pub";
/// The root-only secret behind each session's fingerprint key.
pub const SECRET: &str = "fingerprint.key";
pub const SESSIONS: &str = "sessions";

// In a session's folder:
pub const LEDGER: &str = "ledger.jsonl.zst";
pub const HEAD: &str = "head";

pub const PUBLIC: u32 = 0o644;
pub const PRIVATE: u32 = 0o600;

/// Opens a regular file. A copied session may hold a pipe or a device in its place.
pub fn open(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Reads at most `limit` bytes of a regular file.
pub fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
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
