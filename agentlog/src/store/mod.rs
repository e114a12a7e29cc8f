//! Where sessions live, and how one is named.
