//! Loads the probes and turns their records into events.
