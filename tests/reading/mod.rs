//! Listing, querying and following sessions.
