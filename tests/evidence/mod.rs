//! Verdicts, bundles, anchors and exports.
