//! The lock that marks a ledger as live.

use std::fs::File;
use std::io;
use std::os::fd::AsRawFd;

use crate::check;

/// Write-locks the whole file until its last descriptor closes, in whichever process that is.
pub fn hold(file: &File) -> io::Result<()> {
    let lock = libc::flock {
        l_type: libc::F_WRLCK as _,
        l_whence: libc::SEEK_SET as _,
        l_start: 0,
        l_len: 0,
        l_pid: 0,
    };
    // SAFETY: this command reads one `flock`.
    check(unsafe { libc::fcntl(file.as_raw_fd(), libc::F_OFD_SETLK, &lock) }).map(drop)
}
