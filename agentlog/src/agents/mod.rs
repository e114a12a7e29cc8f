//! What agents report about themselves, and the authority they were given.
