//! System calls that have no safe wrapper: the only unsafe code outside the probes.
#![allow(unsafe_code)]

pub mod accounts;
pub mod bpf;
pub mod credentials;
pub mod lock;
pub mod memory;
pub mod process;
pub mod signal;
pub mod uring;

use std::io;

/// Turns C's "-1 and errno" into a result.
fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    if status == -1 { Err(io::Error::last_os_error()) } else { Ok(status) }
}
