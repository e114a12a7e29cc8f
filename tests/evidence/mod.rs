//! Verdicts, bundles, anchors and retention.

mod bundles;
mod exports;
pub mod forge;
mod golden;
mod hostile;
mod tools;
mod verdicts;
