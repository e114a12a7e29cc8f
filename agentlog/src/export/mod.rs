//! Writes sessions in the formats that other tools read.

pub mod asciicast;
pub mod bundle;
pub mod dataset;
mod destination;
mod events;
mod filter;
mod gaps;
mod incremental;
pub mod ocsf;
mod output;
pub mod progress;
pub mod report;
mod s3;
mod timesketch;

pub use destination::Destination;
pub use events::Events;
pub use filter::Filter;
pub use incremental::{Transfer, add_bundle};
pub use output::{names_folder, write_file};
