//! The `bpf` commands that aya does not wrap.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};

const BPF_OBJ_GET_INFO_BY_FD: libc::c_long = 15;
/// Where `struct bpf_prog_info` has `recursion_misses`, in words.
const RECURSION_MISSES: usize = 26;

/// How many runs of a program the kernel skipped, because it was running on that CPU already.
pub fn recursion_misses(program: BorrowedFd<'_>) -> io::Result<u64> {
    #[repr(C)]
    struct Request {
        descriptor: u32,
        length: u32,
        info: u64,
    }
    let mut info = [0_u64; RECURSION_MISSES + 1];
    let mut request = Request {
        descriptor: program.as_raw_fd() as u32,
        length: size_of_val(&info) as u32,
        info: info.as_mut_ptr() as u64,
    };
    // SAFETY: the kernel writes at most `length` bytes to `info`, whose pointer fields are null.
    let result = unsafe {
        libc::syscall(libc::SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &raw mut request, size_of::<Request>())
    };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(info[RECURSION_MISSES]) }
}
