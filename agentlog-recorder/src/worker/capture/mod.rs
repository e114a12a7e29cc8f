//! Turns the probes' records into events.

mod decode;
mod drain;
mod names;
mod raw;
mod view;

pub use decode::Decoder;
pub use drain::{BATCH, Capture};
pub use view::Mounts;
