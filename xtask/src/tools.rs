//! Where the build finds the tools that `cargo xtask setup` installs. The build scripts use it too.

use std::env;
use std::path::PathBuf;

pub const LINKER_VERSION: &str = "0.10.4";
pub const DUCKDB_VERSION: &str = "2.0.0";
pub const DUCKDB_FILE: &str = "libduckdb.so";
/// Where an installed `agentlog` finds DuckDB, below its prefix.
pub const INSTALLED_LIBRARIES: &str = "lib/agentlog";
/// Set when building to install or package: the program then searches no folder of the builder's.
pub const RELOCATABLE: &str = "AGENTLOG_RELOCATABLE";
/// A build downloads nothing unless this is set.
pub const CONSENT: &str = "AGENTLOG_SETUP";

#[allow(dead_code, reason = "only the build scripts can find a tool missing")]
pub fn missing(tool: &str) -> String {
    format!(
        "{tool} is not installed. Run `cargo xtask setup` in agentlog's source folder, or set \
         {CONSENT}=1 to let this build do so."
    )
}

pub fn cargo_home() -> PathBuf {
    env::var_os("CARGO_HOME")
        .map(PathBuf::from)
        .or_else(|| env::home_dir().map(|home| home.join(".cargo")))
        .expect("cargo sets CARGO_HOME")
}

/// Outside `target`, so that `cargo clean`, other clones and `cargo install` all reuse it.
pub fn directory() -> PathBuf {
    cargo_home().join("agentlog-build")
}

pub fn linker_root() -> PathBuf {
    directory().join(format!("bpf-linker-{LINKER_VERSION}"))
}

pub fn linker() -> PathBuf {
    linker_root().join("bin/bpf-linker")
}

/// `architecture` is as Rust names it.
pub fn duckdb_directory(architecture: &str) -> PathBuf {
    directory().join(format!("duckdb-{DUCKDB_VERSION}-{architecture}"))
}

pub fn duckdb(architecture: &str) -> PathBuf {
    duckdb_directory(architecture).join(DUCKDB_FILE)
}
