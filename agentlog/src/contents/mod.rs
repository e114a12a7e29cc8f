//! Keeps versions of the files that a session changed or ran.
