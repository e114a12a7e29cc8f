//! Receives what agents report, and seals it with the kernel's word on who sent it.
//!
//! ```text
//! listen -> seal (lineage, calls, unreliable, settings_watch)
//! ```

mod calls;
mod lineage;
mod listen;
mod seal;
mod settings_watch;
mod start;
mod unreliable;

pub use start::start;
