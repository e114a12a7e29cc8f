//! Points the linker at DuckDB's prebuilt library.

use crate::{Result, missing, tools};

pub fn link() -> Result {
    if std::env::var_os("CARGO_FEATURE_BUNDLED").is_some() {
        return Ok(());
    }
    let directory = tools::duckdb_directory();
    if !directory.join("libduckdb.so").exists() {
        return Err(missing("DuckDB's library"));
    }
    let directory = directory.display();
    println!("cargo::rustc-link-search=native={directory}");
    println!("cargo::rustc-link-arg=-Wl,-rpath,$ORIGIN/../lib/agentlog:{directory}");
    Ok(())
}
