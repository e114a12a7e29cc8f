//! Forks, executes, and finds the process at the other end of a socket.

use std::ffi::{CString, OsStr, OsString};
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::process::{Pid, PidfdFlags, Signal, kill_process_group, pidfd_open};

use crate::channel::readable;
use crate::check;

/// Splits the process in two. Returns the child's pid in the parent, and `None` in the child.
///
/// Fails if there is a second thread, whose locks the child would inherit held.
pub fn fork() -> io::Result<Option<Pid>> {
    ensure_one_thread()?;
    // SAFETY: this is the only thread, so the child starts from a consistent state.
    Ok(Pid::from_raw(check(unsafe { libc::fork() })?))
}

/// Runs the rest of a forked child's life, and never unwinds into what its parent must clean up.
///
/// The child's copies of the descriptors in `parents_own` are cut off first.
pub fn live_as_child(parents_own: &[BorrowedFd], life: impl FnOnce() -> u8) -> ! {
    const PANICKED: u8 = 101;
    let life = || {
        for descriptor in parents_own {
            let null = File::open("/dev/null").expect("/dev/null can be opened");
            // SAFETY: the number stays open, so whatever owns it still holds a valid descriptor.
            unsafe { libc::dup3(null.as_raw_fd(), descriptor.as_raw_fd(), libc::O_CLOEXEC) };
        }
        life()
    };
    exit_at_once(panic::catch_unwind(AssertUnwindSafe(life)).unwrap_or(PANICKED))
}

/// Exits without running any library's destructors, which another thread may still depend on.
pub fn exit_at_once(status: u8) -> ! {
    // SAFETY: `_exit` takes a plain number and does not return.
    unsafe { libc::_exit(status.into()) }
}

/// Makes a function the start of a `#![no_main]` program. That spares it the standard library's
/// set-up, which opens `/proc/self/maps`, and leaves `SIGPIPE` as it was.
#[macro_export]
macro_rules! bare_main {
    ($function:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn main() -> std::ffi::c_int {
            $function();
            0
        }
    };
}

/// Sets or removes a variable of this process's own environment.
pub fn set_variable(name: &OsStr, value: Option<&OsStr>) -> io::Result<()> {
    ensure_one_thread()?;
    // SAFETY: there is no other thread to read the environment meanwhile.
    unsafe {
        match value {
            Some(value) => std::env::set_var(name, value),
            None => std::env::remove_var(name),
        }
    }
    Ok(())
}

fn ensure_one_thread() -> io::Result<()> {
    match std::fs::read_dir("/proc/self/task")?.count() {
        1 => Ok(()),
        _ => Err(io::Error::other("another thread is running")),
    }
}

/// Replaces this process, and returns only on failure.
///
/// Unlike `std::process::Command`, this leaves the actions of signals alone.
pub fn execute(program: &Path, argv: &[OsString]) -> io::Error {
    let attempt = || {
        let c_string = |text: &OsStr| CString::new(text.as_bytes());
        let program = c_string(program.as_os_str())?;
        let argv = argv.iter().map(|argument| c_string(argument)).collect::<Result<Vec<_>, _>>()?;
        let argv: Vec<_> =
            argv.iter().map(|argument| argument.as_ptr()).chain([std::ptr::null()]).collect();
        // SAFETY: the list ends in null and points at C strings that outlive the call.
        check(unsafe { libc::execvp(program.as_ptr(), argv.as_ptr()) })
    };
    attempt().expect_err("exec returns only on failure")
}

/// Runs a command on this input, and drops its output. Returns `None` if it took too long, and was
/// killed with its process group.
pub fn feed(mut command: Command, input: &[u8], limit: Duration) -> io::Result<Option<ExitStatus>> {
    // A file and not a pipe, so that a command that never reads cannot block the write.
    let mut file = File::from(memfd_create("input", MemfdFlags::CLOEXEC)?);
    file.write_all(input)?;
    file.rewind()?;
    command.stdin(file).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    let mut child = command.spawn()?;
    let pid = Pid::from_child(&child);
    let [has_ended] = readable([Some(pidfd_open(pid, PidfdFlags::empty())?.as_fd())], Some(limit))?;
    if !has_ended {
        kill_process_group(pid, Signal::KILL)?;
    }
    Ok(Some(child.wait()?).filter(|_| has_ended))
}

/// Closes what the parent left open beyond stdin, stdout and stderr. Call it first in `main`.
pub fn close_inherited_descriptors() {
    // SAFETY: nothing in this process owns a descriptor yet.
    unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) };
}

/// The kernel's word on who is at the other end of a Unix socket.
#[derive(Clone, Copy, Debug)]
pub struct Peer {
    /// Zero if the peer is outside this pid namespace.
    pub pid: u32,
    pub uid: u32,
    pub gid: u32,
}

pub fn peer(socket: impl AsFd) -> io::Result<Peer> {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let mut length = size_of::<libc::ucred>() as libc::socklen_t;
    let (socket, value) = (socket.as_fd().as_raw_fd(), (&raw mut peer).cast());
    // SAFETY: `value` points at `length` writable bytes.
    check(unsafe {
        libc::getsockopt(socket, libc::SOL_SOCKET, libc::SO_PEERCRED, value, &mut length)
    })?;
    Ok(Peer { pid: peer.pid as u32, uid: peer.uid, gid: peer.gid })
}

pub fn parent_of(pid: u32) -> Option<u32> {
    let stat = std::fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before it may hold anything, parentheses too.
    let fields = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
    fields.split_whitespace().nth(1)?.parse().ok()
}
