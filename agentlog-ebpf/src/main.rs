//! agentlog's probes. They only observe, and they leave at once for a process outside the tree.
//!
//! Three habits keep older verifiers content and loading fast: loops go through `repeat!`, their
//! state lives in map memory rather than on the stack, and a length is read back and checked right
//! where it is used. Calls, a loop's steps included, may nest only eight deep.
//!
//! A kernel refuses a program for an instruction that it does not know, even one that never runs.
//! So the probes are built three times, and `features` holds all that differs.
#![no_std]
#![no_main]
#![feature(core_intrinsics)]
#![allow(internal_features, reason = "the BPF target offers atomics only as intrinsics")]
#![allow(unsafe_code, reason = "helpers and map values are raw pointers")]

mod arguments;
mod control;
mod descriptors;
#[cfg(feature = "direct")]
#[path = "features/direct.rs"]
mod direct;
mod engine;
#[cfg_attr(not(feature = "portable"), path = "features/current.rs")]
#[cfg_attr(feature = "portable", path = "features/portable.rs")]
mod features;
mod file;
mod kernel;
mod maps;
mod message;
mod mounts;
mod path;
mod privilege;
mod proc_link;
mod process;
mod reach;
mod record;
mod socket;
mod syscall;
mod tcp;
mod uring;

#[unsafe(link_section = "license")]
#[unsafe(no_mangle)]
static LICENSE: [u8; 13] = *b"Dual MIT/GPL\0";

/// The verifier refuses this loop, so a program that could panic does not load.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
