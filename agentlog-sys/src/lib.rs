//! System calls, wrapped safely: the only unsafe code outside the probes.
//!
//! This crate is internal to agentlog, and can change in any release.
#![allow(unsafe_code)]

pub mod accounts;
pub mod bpf;
pub mod channel;
pub mod clock;
pub mod credentials;
pub mod lock;
pub mod memory;
pub mod process;
pub mod processor;
pub mod signal;
pub mod status;
pub mod uring;

use std::io;

/// Turns C's "-1 and errno" into a result.
fn check(status: libc::c_int) -> io::Result<libc::c_int> {
    if status == -1 { Err(io::Error::last_os_error()) } else { Ok(status) }
}
