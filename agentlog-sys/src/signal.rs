//! Takes signals as data, and passes on the way that a child stopped or died.

use std::fs::File;
use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, FromRawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use libc::c_int;
use rustix::process::{Pid, Resource, Rlimit, setrlimit};

use crate::check;

/// One signal that was delivered.
#[derive(Clone, Copy, Debug)]
pub struct Delivery {
    pub signal: c_int,
    /// The process that sent it. Absent if the kernel did, as it does for a terminal's keys.
    pub sender: Option<u32>,
}

/// A descriptor from which to read the signals that would otherwise have acted on this process.
pub struct Signals {
    source: File,
    earlier_mask: libc::sigset_t,
}

impl Signals {
    /// Takes over every signal that can be caught.
    pub fn intercept() -> io::Result<Self> {
        let (mut all, mut earlier) = (MaybeUninit::uninit(), MaybeUninit::zeroed());
        // SAFETY: both sets are initialised before use, and `signalfd` returns a new descriptor.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            check(libc::sigprocmask(libc::SIG_BLOCK, all.as_ptr(), earlier.as_mut_ptr()))?;
            let source =
                check(libc::signalfd(-1, all.as_ptr(), libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
            Ok(Self { source: File::from_raw_fd(source), earlier_mask: earlier.assume_init() })
        }
    }

    /// Lets signals act on this process again, but for those that have already come.
    pub fn give_back(self) -> io::Result<()> {
        while self.take().is_some() {}
        let mask = &self.earlier_mask;
        // SAFETY: `mask` is an initialised set.
        check(unsafe { libc::sigprocmask(libc::SIG_SETMASK, mask, std::ptr::null_mut()) }).map(drop)
    }

    /// The next signal, if one is waiting.
    pub fn take(&self) -> Option<Delivery> {
        let mut bytes = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.source).read_exact(&mut bytes).ok()?;
        // SAFETY: the structure holds only integers, so any bytes of its size are valid.
        let info: libc::signalfd_siginfo = unsafe { std::mem::transmute(bytes) };
        let sender = (info.ssi_code <= libc::SI_USER).then_some(info.ssi_pid);
        Some(Delivery { signal: info.ssi_signo as c_int, sender })
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.source.as_fd()
    }
}

/// Sends any signal, real-time ones included.
pub fn send(pid: Pid, signal: c_int) -> io::Result<()> {
    // SAFETY: `kill` takes plain numbers.
    check(unsafe { libc::kill(pid.as_raw_pid(), signal) }).map(drop)
}

pub fn send_to_group(leader: Pid, signal: c_int) -> io::Result<()> {
    // SAFETY: `killpg` takes plain numbers.
    check(unsafe { libc::killpg(leader.as_raw_pid(), signal) }).map(drop)
}

/// Takes the default action of `signal`, with no core dump. Returns once a stop is over.
pub fn suffer(signal: c_int) {
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    reset(signal);
    let mut only = MaybeUninit::uninit();
    // SAFETY: `sigemptyset` initialises the set before anything reads it.
    unsafe {
        libc::sigemptyset(only.as_mut_ptr());
        libc::sigaddset(only.as_mut_ptr(), signal);
        // Raised while blocked, it merges with one that is already pending.
        libc::raise(signal);
        libc::sigprocmask(libc::SIG_UNBLOCK, only.as_ptr(), std::ptr::null_mut());
        libc::sigprocmask(libc::SIG_BLOCK, only.as_ptr(), std::ptr::null_mut());
    }
}

/// Keeps `command` from inheriting the signals that [`Signals`] has blocked.
pub fn unblock_for(command: &mut Command) {
    // SAFETY: both calls are safe between fork and exec, and the first initialises the set.
    unsafe {
        command.pre_exec(|| {
            let mut none = MaybeUninit::uninit();
            libc::sigemptyset(none.as_mut_ptr());
            check(libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut()))
                .map(drop)
        });
    }
}

/// Gives `signal` its default action.
pub fn reset(signal: c_int) {
    // SAFETY: no handler is installed.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

/// Undoes the Rust runtime's ignoring of `SIGPIPE`, which a program would inherit.
pub fn restore_sigpipe() {
    if !SIGPIPE_WAS_IGNORED.load(Ordering::Relaxed) {
        reset(libc::SIGPIPE);
    }
}

static SIGPIPE_WAS_IGNORED: AtomicBool = AtomicBool::new(false);

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = note_sigpipe;

extern "C" fn note_sigpipe() {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: this only reads the action, into a structure for which zeroes are valid.
    let handler = unsafe {
        libc::sigaction(libc::SIGPIPE, std::ptr::null(), action.as_mut_ptr());
        action.assume_init().sa_sigaction
    };
    SIGPIPE_WAS_IGNORED.store(handler == libc::SIG_IGN, Ordering::Relaxed);
}
