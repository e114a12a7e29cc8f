//! Verdicts, bundles, anchors and exports.

pub mod forge;
