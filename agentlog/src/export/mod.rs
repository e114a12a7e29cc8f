//! Writes sessions in the formats that other tools read.

pub mod bundle;
mod filter;
mod output;

pub use filter::Filter;
pub use output::write_file;
