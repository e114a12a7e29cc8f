//! Where sessions live, and how one is named.
//!
//! [`Store`] reads, and needs no privilege. [`Keeper`] is root's side, which holds the host key.

#[cfg(test)]
pub mod fixture;
mod keeper;
mod layout;
mod log;
mod ownership;
mod resolve;
mod session;
mod settings;

pub use keeper::{Keeper, NewSession, Start};
pub use resolve::Store;
pub use session::{Cursor, Intro, Session, Verified};
