//! Replaces secrets in recorded text.
