//! Loads the probes and turns their records into events.

mod adopt;
mod arch;
mod btf;
mod decode;
mod drain;
mod load;
mod names;
mod raw;
mod view;

pub use drain::{BATCH, Capture, boot_time};
pub use load::{Probes, Settings, check_kernel_types};
#[cfg(any(test, fuzzing))]
pub use {decode::Decoder, view::Mounts};
