//! Builds the probes.

mod probes;
mod setup;
#[path = "../../xtask/src/tools.rs"]
#[allow(dead_code, reason = "each build script needs a part of it")]
mod tools;

use std::path::PathBuf;
use std::process::ExitCode;

fn main() -> ExitCode {
    let directory = |name| PathBuf::from(std::env::var_os(name).expect("cargo sets this"));
    let workspace = directory("CARGO_MANIFEST_DIR").join("..");
    let out = directory("OUT_DIR");
    let built =
        setup::run_if_asked(&workspace, &out).and_then(|()| probes::build(&workspace, &out));
    match built {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
