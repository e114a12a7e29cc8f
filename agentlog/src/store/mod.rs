//! Where sessions live, and how one is named.
//!
//! [`Store`] reads, and needs no privilege. [`Keeper`] is root's side, which holds the host key.

#[cfg(test)]
mod agreement;
mod anchors;
mod audit;
pub mod bundle;
#[cfg(test)]
pub mod fixture;
mod health;
mod inventory;
mod keeper;
pub mod layout;
mod log;
mod ownership;
mod resolve;
pub mod retention;
mod session;
mod settings;
mod sink;
mod source;
mod verified;

pub use anchors::Anchors;
pub use audit::{Audit, Outcome};
pub use health::check_place;
pub use inventory::{Inventory, Piece};
pub use keeper::{Keeper, NewSession, Start};
pub use ownership::{Missing, root_owned};
pub use resolve::Store;
pub use session::Session;
pub use verified::{Cursor, Verified};
