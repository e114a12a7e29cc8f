//! Embeds `queries/`, links DuckDB, and makes the hook static.

mod duckdb;
mod hook;
mod queries;
#[path = "../../xtask/src/tools.rs"]
#[allow(dead_code, reason = "each build script needs a part of it")]
mod tools;

use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    let directory = |name| PathBuf::from(std::env::var_os(name).expect("cargo sets this"));
    let workspace = directory("CARGO_MANIFEST_DIR").join("..");
    let out = directory("OUT_DIR");
    // Tests find the agents and other tools that they drive here.
    println!("cargo::rustc-env=AGENTLOG_TOOLS={}", tools::directory().display());
    println!("cargo::rustc-check-cfg=cfg(fuzzing)");
    let built = queries::embed(&workspace.join("queries"), &out)
        .and_then(|()| duckdb::link(&out))
        .and_then(|()| hook::link(&out));
    match built {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
