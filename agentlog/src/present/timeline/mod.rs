//! Tells a ledger one line at a time, for `timeline`, `tail` and `watch`.

mod describe;
mod entry;
mod filter;
mod kinds;
mod lookout;
mod narrator;
mod print;
mod stream;

pub use self::describe::{describe, summary};
pub use self::entry::{Entry, Finding, Item, Weight};
pub use self::filter::FilterArgs;
pub use self::kinds::{is_of_kind, parse_kind};
pub use self::narrator::Peer;
pub use self::print::{Printer, Tone};
pub use self::stream::{Position, Stream, StreamOptions, findings};
