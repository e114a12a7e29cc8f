//! End-to-end tests of the built programs, with real probes. They need root: `cargo xtask test`.

mod answers;
mod authority;
mod capture;
mod containers;
mod contents;
mod evidence;
mod reading;
mod recording;
mod secrets;
mod signal;
mod snapshots;
mod support;
