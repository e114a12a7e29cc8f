//! What the probes record.
