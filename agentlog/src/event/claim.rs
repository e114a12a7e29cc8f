//! What agents say about themselves. These are claims, unlike the kernel's events.
