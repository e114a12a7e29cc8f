//! Starts a command under a recorder.
