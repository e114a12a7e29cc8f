//! Writes sessions in the formats that other tools read.

pub mod asciicast;
pub mod bundle;
pub mod dataset;
mod events;
mod filter;
pub mod ocsf;
mod output;
pub mod progress;
pub mod report;
mod s3;
mod shelf;
mod shipment;
mod timesketch;

pub use events::Events;
pub use filter::Filter;
pub use output::{names_folder, write_file};
pub use shelf::Shelf;
pub use shipment::{Shipped, add_bundle};
