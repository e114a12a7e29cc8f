//! Reads what the agent controls: never through a symlink, and never from a FIFO or a device.
//!
//! Paths are absolute bytes. The worker has the agent's file permissions, and so has every read.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

use agentlog_ledger::contents::{MAX_FILE_BYTES, Stamp};
use agentlog_ledger::event::Time;
use agentlog_ledger::event::version::{Missed, Mode};
use agentlog_patterns::container;
use agentlog_sys::clock::Clock;
use rustix::fs::{self, CWD, OFlags, ResolveFlags};
use rustix::io::Errno;

/// Nanoseconds since 1970, as in a [`Stamp`].
pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i64)
}

/// A session's time on the clock that stamps files.
pub fn wall(clock: Clock, time: Time) -> i64 {
    let age = clock.now().saturating_sub(time);
    now() - age as i64
}

/// The root folder of the container that the session is attached to.
static CONTAINER: OnceLock<OwnedFd> = OnceLock::new();

pub fn enter_container(root: OwnedFd) {
    let _ = CONTAINER.set(root);
}

/// A hold on whatever had a name. Taking it opens nothing, so no driver or FIFO notices.
pub struct Handle(OwnedFd);

impl Handle {
    pub fn new(path: &[u8]) -> Result<Self, Missed> {
        open(path, OFlags::PATH).map(Self)
    }

    pub fn stamp(&self) -> Result<Stamp, Missed> {
        fs::fstat(&self.0).map(Stamp::from).map_err(|errno| match fs::fstatfs(&self.0) {
            Ok(disk) if is_fuse(disk) => Missed::UserMount,
            _ => reason(errno),
        })
    }

    /// Elsewhere, as on NFS, a held file that is deleted lingers and keeps its folder from going.
    pub fn is_on_local_disk(&self) -> bool {
        const LOCAL: [libc::c_long; 5] = [
            libc::EXT4_SUPER_MAGIC,
            libc::XFS_SUPER_MAGIC,
            libc::BTRFS_SUPER_MAGIC,
            libc::TMPFS_MAGIC,
            libc::OVERLAYFS_SUPER_MAGIC,
        ];
        fs::fstatfs(&self.0).is_ok_and(|disk| LOCAL.contains(&disk.f_type))
    }

    /// Opens it for reading, if it is a plain file.
    pub fn open(&self) -> Result<File, Missed> {
        self.stamp()?.mode().filter(|mode| *mode != Mode::Symlink).ok_or(Missed::Gone)?;
        // Without `NONBLOCK`, a lease on the file would hold this thread up.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let same_file = format!("/proc/self/fd/{}", self.0.as_raw_fd());
        fs::open(same_file, flags, fs::Mode::empty())
            .map(File::from)
            .map_err(|_| Missed::Unreadable)
    }

    /// The bytes of a file or the text of a link, if it had `stamp` throughout.
    pub fn read(&self, stamp: &Stamp) -> Result<Vec<u8>, Missed> {
        if self.stamp()? != *stamp {
            return Err(Missed::Overtaken);
        }
        match stamp.mode().ok_or(Missed::Gone)? {
            Mode::Symlink => {
                return Ok(fs::readlinkat(&self.0, "", Vec::new()).map_err(reason)?.into_bytes());
            }
            _ if stamp.size > MAX_FILE_BYTES => return Err(Missed::TooLarge),
            _ => {}
        }
        // Going by the size also keeps out the worker's own files in /proc, which state none.
        let mut bytes = vec![0; stamp.size as usize];
        let read = self.open()?.read_exact(&mut bytes);
        let after = self.stamp()?;
        if (after.size, after.modified) != (stamp.size, stamp.modified) {
            return Err(Missed::Overtaken);
        }
        read.map(|()| bytes).map_err(|_| Missed::Unreadable)
    }
}

pub fn stamp(path: &[u8]) -> Result<Stamp, Missed> {
    Handle::new(path)?.stamp()
}

pub fn read(path: &[u8], stamp: &Stamp) -> Result<Vec<u8>, Missed> {
    Handle::new(path)?.read(stamp)
}

pub fn open_folder(path: &[u8]) -> Result<OwnedFd, Missed> {
    open(path, OFlags::RDONLY | OFlags::DIRECTORY)
}

/// Nothing, if it is no folder that can be read.
pub fn names_in(folder: &[u8]) -> impl Iterator<Item = Vec<u8>> + use<> {
    let entries = open_folder(folder).ok().and_then(|opened| fs::Dir::new(opened).ok());
    let names = entries.into_iter().flatten().map_while(Result::ok);
    names.map(|it| it.file_name().to_bytes().to_vec()).filter(|it| it != b"." && it != b"..")
}

fn open(path: &[u8], flags: OFlags) -> Result<OwnedFd, Missed> {
    let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let open = |folder, path: &[u8], resolve| {
        fs::openat2(folder, path, flags, fs::Mode::empty(), resolve | ResolveFlags::NO_SYMLINKS)
    };
    let opened = match (container::split(&String::from_utf8_lossy(path)), CONTAINER.get()) {
        (None, _) => open(CWD, path, ResolveFlags::empty()),
        (Some((id @ container::AGENTS_OWN, _)), Some(root)) => {
            let inside = &path[container::root(id).len()..];
            open(root.as_fd(), &[b"/", inside].concat(), ResolveFlags::IN_ROOT)
        }
        _ => return Err(Missed::Contained),
    };
    opened.map_err(|errno| match errno {
        Errno::ACCESS
            if ancestors(path).find_map(|it| fs::statfs(it).ok()).is_some_and(is_fuse) =>
        {
            Missed::UserMount
        }
        errno => reason(errno),
    })
}

/// FUSE refuses every process whose ids are not all its user's, and tells it only its own type.
fn is_fuse(disk: fs::StatFs) -> bool {
    disk.f_type == libc::FUSE_SUPER_MAGIC && disk.f_bsize == 0
}

fn reason(errno: Errno) -> Missed {
    match errno {
        Errno::NOENT | Errno::NOTDIR | Errno::LOOP => Missed::Gone,
        _ => Missed::Unreadable,
    }
}

pub fn as_path(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}

pub fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    [folder.strip_suffix(b"/").unwrap_or(folder), name].join(&b'/')
}

/// A path's folder and its last name. The root has neither.
pub fn split(path: &[u8]) -> Option<(&[u8], &[u8])> {
    let slash = memchr::memrchr(b'/', path).filter(|_| path != b"/")?;
    Some((&path[..slash.max(1)], &path[slash + 1..]))
}

/// The path, its folder, and so on up to the root.
pub fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(Some(path), |path| split(path).map(|(folder, _)| folder))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn links_and_fifos_are_never_read_through() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().canonicalize().unwrap().join(name);
        std::fs::write(at("file"), "content").unwrap();
        symlink("file", at("link")).unwrap();
        symlink(".", at("here")).unwrap();
        fs::mkfifoat(CWD, at("fifo"), fs::Mode::RWXU).unwrap();
        let content = |name| {
            let path = at(name).into_os_string();
            read(path.as_bytes(), &stamp(path.as_bytes())?)
        };
        assert_eq!(content("file").unwrap(), b"content");
        assert_eq!(content("link").unwrap(), b"file");
        assert_eq!(content("here/file"), Err(Missed::Gone));
        assert_eq!(content("fifo"), Err(Missed::Gone));
    }
}
