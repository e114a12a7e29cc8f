//! Builds the probes, embeds `queries/` and links DuckDB.

mod duckdb;
mod probes;
mod queries;
mod setup;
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
    let built = setup::run_if_asked(&workspace, &out)
        .and_then(|()| probes::build(&workspace, &out))
        .and_then(|()| queries::embed(&workspace.join("queries"), &out))
        .and_then(|()| duckdb::link(&out));
    match built {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

fn missing(what: &str) -> Box<dyn std::error::Error> {
    format!(
        "{what} is not installed. Run `cargo xtask setup` in agentlog's source folder, or set \
         {}=1 to let this build do so.",
        setup::CONSENT
    )
    .into()
}
