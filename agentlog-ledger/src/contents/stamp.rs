//! Tells whether a file has changed, without reading it.

use rustix::fs::{FileType, Stat};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use crate::event::version::Mode;

const SECOND: i64 = 1_000_000_000;

/// What changes when a file does. Its owner can set `modified`, but not `changed`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Stamp {
    pub size: u64,
    pub modified: i64,
    pub changed: i64,
    pub inode: u64,
    pub raw_mode: u64,
}

impl From<Stat> for Stamp {
    fn from(stat: Stat) -> Self {
        let nanos = |seconds: i64, part| seconds.saturating_mul(SECOND).saturating_add(part);
        Self {
            size: stat.st_size as u64,
            modified: nanos(stat.st_mtime, stat.st_mtime_nsec as i64),
            changed: nanos(stat.st_ctime, stat.st_ctime_nsec as i64),
            inode: stat.st_ino,
            raw_mode: stat.st_mode.into(),
        }
    }
}

impl Stamp {
    /// `None` for whatever has no content to keep.
    pub fn mode(&self) -> Option<Mode> {
        match FileType::from_raw_mode(self.raw_mode as u32) {
            FileType::RegularFile if self.raw_mode & 0o100 != 0 => Some(Mode::Executable),
            FileType::RegularFile => Some(Mode::File),
            FileType::Symlink => Some(Mode::Symlink),
            _ => None,
        }
    }

    pub fn is_folder(&self) -> bool {
        FileType::from_raw_mode(self.raw_mode as u32).is_dir()
    }

    /// Whether a write from now on must give another stamp. Within one tick of the file system's
    /// clock it need not.
    pub fn is_settled(&self) -> bool {
        let tick = if self.changed % SECOND == 0 { 2 * SECOND } else { SECOND / 50 };
        self.changed < jiff::Timestamp::now().as_nanosecond() as i64 - tick
    }
}
