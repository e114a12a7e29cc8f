//! Compiles `agentlog-ebpf` for the BPF target.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::{Result, tools};

const TARGET: &str = "bpfel-unknown-none";
const OBJECTS: [(&str, &str); 3] =
    [("direct-probes.o", "direct"), ("probes.o", ""), ("portable-probes.o", "portable")];

pub fn build(workspace: &Path, out: &Path) -> Result {
    for source in ["agentlog-ebpf", "agentlog-common"] {
        println!("cargo::rerun-if-changed={}", workspace.join(source).display());
    }
    let linker = tools::linker();
    if !linker.exists() {
        return Err(tools::missing("bpf-linker").into());
    }
    let flags = [
        format!("-Clinker={}", linker.display()),
        format!("--cfg=bpf_target_arch=\"{}\"", env::var("CARGO_CFG_TARGET_ARCH")?),
        // Atomics that return a value need the third version of the instruction set.
        "-Ctarget-cpu=v3".into(),
        "-Clink-arg=--btf".into(),
    ];
    // Shared by every profile and feature set, as the probes depend on none of them.
    let target_directory = out.ancestors().nth(4).ok_or("OUT_DIR is too shallow")?.join("probes");
    // All objects are built under one name, and another profile's build may be running.
    fs::create_dir_all(&target_directory)?;
    let turn = fs::File::open(&target_directory)?;
    turn.lock()?;
    for (object, features) in OBJECTS {
        let status = Command::new(env::var("CARGO")?)
            .current_dir(workspace)
            .args(["build", "--quiet", "--package=agentlog-ebpf", "--profile=probes"])
            .args(["--features", features, "--target", TARGET, "-Zbuild-std=core", "--target-dir"])
            .arg(&target_directory)
            // No prebuilt `core` exists for this target, and building it is an unstable feature.
            .env("RUSTC_BOOTSTRAP", "1")
            .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .status()?;
        if !status.success() {
            return Err("the probes did not build. If Rust's own source is missing, run \
                        `cargo xtask setup` in agentlog's source folder."
                .into());
        }
        fs::copy(target_directory.join(TARGET).join("probes/probes"), out.join(object))?;
    }
    Ok(())
}
