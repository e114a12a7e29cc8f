//! Where the build finds the tools that `cargo xtask setup` installs. `xtask` shares this file.

use std::env;
use std::path::PathBuf;

pub const LINKER_VERSION: &str = "0.10.4";
pub const DUCKDB_VERSION: &str = "2.0.0";

/// Outside `target`, so that `cargo clean`, other clones and `cargo install` all reuse it.
pub fn directory() -> PathBuf {
    let cargo_home = env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| env::home_dir().map(|home| home.join(".cargo")))
        .unwrap_or_else(env::temp_dir);
    cargo_home.join("agentlog-build")
}

pub fn linker_root() -> PathBuf {
    directory().join(format!("bpf-linker-{LINKER_VERSION}"))
}

pub fn linker() -> PathBuf {
    linker_root().join("bin/bpf-linker")
}

pub fn duckdb_directory() -> PathBuf {
    directory().join(format!("duckdb-{DUCKDB_VERSION}"))
}
