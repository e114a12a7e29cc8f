//! Makes recording the default: for one user's agents, or for an engine's containers.

mod account;
mod change;
pub mod docker_settings;
pub mod engines;
mod shells;
pub mod system;

pub use account::Account;
pub use change::Change;
