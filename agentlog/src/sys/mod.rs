//! System calls that have no safe wrapper: the only unsafe code outside the probes.
#![allow(unsafe_code)]

pub mod bpf;
