//! How a recording starts, runs, fails and ends.
