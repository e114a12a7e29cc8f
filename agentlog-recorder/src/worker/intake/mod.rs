//! Receives what agents report, and seals it with the kernel's word on who sent it.
//!
//! ```text
//! listen -> seal (lineage, calls and pairing, unreliable, settings_watch)
//! ```

mod calls;
mod editor;
mod lineage;
mod listen;
mod pairing;
mod seal;
mod settings_watch;
mod start;
mod unreliable;

pub use start::start;
