//! Loads the probes, and has them follow a process.

mod adopt;
mod arch;
mod btf;
mod builds;
mod load;
mod variables;

pub use load::{Settings, check_kernel_types};
