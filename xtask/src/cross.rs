//! Builds for arm64 on an x86-64 machine.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::{packages, setup, shell};

pub const ARM64: &str = "aarch64-linux-gnu";
pub const ARM32: &str = "arm-linux-gnueabihf";
const RUST_TARGET: &str = "aarch64-unknown-linux-gnu";

/// Has a cargo command build for arm64.
pub fn to_arm64(cargo: &mut Command, target: &Path) -> Result<()> {
    setup::duckdb("aarch64")?;
    let compiler = tool(ARM64, "gcc")?;
    // The standard library is built from its source, which the probes need anyway.
    cargo.args(["--target", RUST_TARGET, "-Zbuild-std"]).env("RUSTC_BOOTSTRAP", "1");
    cargo.arg("--target-dir").arg(target.join("arm64"));
    let variable = RUST_TARGET.replace('-', "_");
    cargo.env(format!("CARGO_TARGET_{}_LINKER", variable.to_uppercase()), &compiler);
    cargo.env(format!("CC_{variable}"), &compiler);
    cargo.env(format!("AR_{variable}"), tool(ARM64, "ar")?);
    Ok(())
}

/// A program of the C toolchain for `machine`. Debian's cross compilers cannot be installed beside
/// `gcc-multilib`, so they are unpacked, and a script points each to its own files.
pub fn tool(machine: &str, name: &str) -> Result<PathBuf> {
    let names = [
        "g++-aarch64-linux-gnu",
        "gcc-arm-linux-gnueabihf",
        "libc6-dev-arm64-cross",
        "libc6-dev-armhf-cross",
    ];
    let root = packages::unpacked("arm-compilers", "bookworm", "amd64", &names)?;
    let script = root.with_file_name(format!("{machine}-{name}"));
    let root = root.display();
    let options = if name == "gcc" { format!("--sysroot='{root}'") } else { String::new() };
    let text = format!(
        "#!/bin/sh\nexport LD_LIBRARY_PATH='{root}/usr/lib/x86_64-linux-gnu'\n\
         exec '{root}/usr/bin/{machine}-{name}' {options} \"$@\"\n"
    );
    shell::write(&script, text, 0o755)?;
    Ok(script)
}
