//! Points the linker, and later the loader, at DuckDB's prebuilt library.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{env, fs};

use crate::{Result, tools};

pub fn link(out: &Path) -> Result {
    if env::var_os("CARGO_FEATURE_BUNDLED").is_some() {
        return Ok(());
    }
    let architecture = env::var("CARGO_CFG_TARGET_ARCH")?;
    if !tools::duckdb(&architecture).exists() {
        return Err(tools::missing("DuckDB's library").into());
    }
    // Cargo lets the tests that it runs load libraries from here, but not from outside `target`.
    let link = out.join(tools::DUCKDB_FILE);
    let _ = fs::remove_file(&link);
    symlink(tools::duckdb(&architecture), link)?;
    println!("cargo::rustc-link-search=native={}", out.display());

    println!("cargo::rerun-if-env-changed={}", tools::RELOCATABLE);
    let mut search = format!("$ORIGIN/../{}", tools::INSTALLED_LIBRARIES);
    if env::var_os(tools::RELOCATABLE).is_none() {
        search = format!("{search}:{}", tools::duckdb_directory(&architecture).display());
    }
    // The recorder runs as root and never loads DuckDB, so it gets no search path.
    println!("cargo::rustc-link-arg-bin=agentlog=-Wl,-rpath,{search}");
    Ok(())
}
