//! One io_uring request, for the doctor's canary.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;

use rustix::mm::{MapFlags, ProtFlags, mmap};

const OP_OPENAT: u64 = 18;
const ENTER_GETEVENTS: u32 = 1;
const ENTRIES_OFFSET: u64 = 0x1000_0000;
/// Where `struct io_uring_params` says that the queue's tail is, in words.
const TAIL_OFFSET: usize = 11;

/// Asks for a file to be opened, and waits. The result is not looked at, and the two small
/// mappings are left for the process's exit to free.
pub fn open(path: &'static CStr) -> io::Result<()> {
    let check = |result| if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) };
    let mut parameters = [0_u32; 30];
    // SAFETY: `parameters` has the size of the kernel's struct, and the result is a new descriptor.
    let ring = unsafe {
        let ring = check(libc::syscall(libc::SYS_io_uring_setup, 1, parameters.as_mut_ptr()))?;
        OwnedFd::from_raw_fd(ring as i32)
    };
    let access = ProtFlags::READ | ProtFlags::WRITE;
    // SAFETY: both mappings are new, and hold the entry and the tail, aligned. The kernel reads
    // them only during the call, and the index of the one entry is already 0.
    unsafe {
        let queue = mmap(null_mut(), 4096, access, MapFlags::SHARED, &ring, 0)?;
        let entry = mmap(null_mut(), 64, access, MapFlags::SHARED, &ring, ENTRIES_OFFSET)?;
        entry.cast::<[u64; 3]>().write([OP_OPENAT, 0, path.as_ptr() as u64]);
        queue.byte_add(parameters[TAIL_OFFSET] as usize).cast::<u32>().write_volatile(1);
        let ring = ring.as_raw_fd();
        check(libc::syscall(
            libc::SYS_io_uring_enter,
            ring,
            1,
            1,
            ENTER_GETEVENTS,
            0_usize,
            0_usize,
        ))?;
    }
    Ok(())
}
