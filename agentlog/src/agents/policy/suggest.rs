//! Writes the smallest readable policy that covers what sessions did.
