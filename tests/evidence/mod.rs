//! Verdicts, bundles, anchors and retention.

mod agreement;
mod anchors;
mod bundles;
mod contents;
pub mod exports;
pub mod forge;
mod golden;
mod hostile;
mod links;
mod retention;
mod samples;
mod selection;
mod stores;
mod timestamps;
pub mod tools;
mod verdicts;
