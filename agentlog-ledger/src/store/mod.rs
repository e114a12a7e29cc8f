//! Where sessions live, and how one is named.
//!
//! [`Store`] reads, and needs no privilege. [`StoreWriter`] is root's side, which holds the host key.

mod archive;
mod audit;
pub mod bundle;
#[cfg(any(test, feature = "fixture"))]
pub mod fixture;
mod health;
mod inventory;
pub mod layout;
mod log;
mod nesting;
mod ownership;
mod place;
mod reader;
mod resolve;
pub mod retention;
mod session;
mod settings;
mod source;
mod stamps;
mod stored;
mod verified;
mod writer;

pub use audit::{Audit, Outcome};
pub use health::check_place;
pub use inventory::{Inventory, Piece};
pub use ownership::{COMPANIONS, Missing, root_owned};
pub use place::{Place, scratch_folder};
pub use reader::Store;
pub use session::Session;
pub use settings::{AlertSink, AnchorSink, Settings};
pub use stamps::{Attestation, Authority, Proof, Stamp};
pub use writer::{NewSession, Start, StoreWriter};

pub const DEFAULT_PATH: &str = "/var/lib/agentlog";

pub use verified::{Cursor, Verified};
