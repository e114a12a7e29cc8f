//! Runs `cargo xtask setup` on request, for `cargo install --git`, whose user has no checkout.

use std::env;
use std::path::Path;
use std::process::Command;

use crate::{Result, tools};

pub fn run_if_asked(workspace: &Path, out: &Path) -> Result {
    if env::var_os(tools::CONSENT).is_none() {
        return Ok(());
    }
    let status = Command::new(env::var("CARGO")?)
        .current_dir(workspace)
        .args(["run", "--quiet", "--locked", "--package=xtask", "--target-dir"])
        // The cargo that runs this script holds the lock on the usual folder.
        .arg(out.join("xtask"))
        .args(["--", "setup"])
        .env_remove("CARGO_TARGET_DIR")
        .status()?;
    if status.success() { Ok(()) } else { Err("`cargo xtask setup` failed; see above".into()) }
}
