//! Verdicts, bundles, anchors and retention.

mod bundles;
pub mod forge;
mod hostile;
mod tools;
mod verdicts;
