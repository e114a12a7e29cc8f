//! The `bpf` commands that aya does not wrap.
