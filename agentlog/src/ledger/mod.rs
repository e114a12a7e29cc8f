//! The signed, hash-chained file that holds a session.
