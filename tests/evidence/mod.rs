//! Verdicts, bundles, anchors and retention.

mod bundles;
pub mod forge;
mod golden;
mod hostile;
mod tools;
mod verdicts;
