//! A guest's initramfs: a small Debian, the tests, and the programs that they drive.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::kernel::Kernel;
use crate::packages::{self, Debian};
use crate::shell::{self, Run};
use crate::{cross, workspace};

const PACKAGES: [&str; 10] = [
    "bash",
    "busybox-static",
    "coreutils",
    "curl",
    "dash",
    "iproute2",
    "libc-bin",
    "libstdc++6",
    "mount",
    "util-linux",
];

pub fn build(scratch: &Path, kernel: &Kernel, filters: &[String]) -> Result<PathBuf> {
    packages::debian(&[Debian::program("cpio")])?;
    let is_arm = kernel.series.is_arm();
    let (test_binary, programs) =
        workspace::build_tests(if is_arm { "aarch64" } else { "x86_64" })?;
    let root = scratch.join("root");
    add_debian(&root, kernel.series.architecture())?;
    // The tests know the programs by their paths on this machine.
    for file in [&test_binary, &programs.agentlog, &programs.recorder, &programs.hook] {
        add_file(&root, file, file)?;
    }
    add_file(&root, &programs.duckdb, &programs.duckdb)?;
    symlink(&programs.duckdb, root.join("usr/lib/libduckdb.so"))?;
    add_file(&root, &kernel.module("overlay")?, "/overlay".as_ref())?;
    add_workloads(&root.join("workloads"), is_arm)?;

    let test_binary = test_binary.to_str().context("the path is not UTF-8")?;
    let skipped = kernel.series.skipped_tests().iter().map(|name| format!("--skip={name}"));
    let arguments: Vec<_> = filters.iter().cloned().chain(skipped).collect();
    fs::write(root.join("tests"), format!("{test_binary}\n{}\n", arguments.join(" ")))?;
    shell::write(&root.join("init"), include_str!("init"), 0o755)?;

    let image = scratch.join("initramfs");
    let archive = "find . | cpio --create --format=newc --owner=0:0 --quiet";
    let mut cpio = Command::new("sh");
    cpio.args(["-c", archive]).current_dir(root).stdout(File::create(&image)?).run()?;
    Ok(image)
}

/// No package's script has run, so this does the little that they would.
fn add_debian(root: &Path, architecture: &str) -> Result<()> {
    let folder = format!("guest-{architecture}");
    let debian = packages::unpacked(&folder, "bookworm", architecture, &PACKAGES)?;
    for folder in "dev etc proc sys tmp usr var/lib workloads".split(' ') {
        fs::create_dir_all(root.join(folder))?;
    }
    for folder in ["bin", "lib", "lib64", "sbin"] {
        let sources = [debian.join(folder), debian.join("usr").join(folder)];
        for source in sources.iter().filter(|source| source.is_dir()) {
            Command::new("cp").arg("-a").arg(source).arg(root.join("usr")).run()?;
        }
        symlink(format!("usr/{folder}"), root.join(folder))?;
    }
    for file in ["resolv.conf", "nsswitch.conf"] {
        File::create(root.join("etc").join(file))?;
    }
    Ok(fs::write(root.join("etc/passwd"), "root:x:0:0::/root:/bin/sh\n")?)
}

fn add_file(root: &Path, file: &Path, destination: &Path) -> Result<()> {
    let copy = root.join(destination.strip_prefix("/")?);
    fs::create_dir_all(copy.parent().context("a file has a folder")?)?;
    fs::copy(file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
    Ok(())
}

fn add_workloads(folder: &Path, is_arm: bool) -> Result<()> {
    packages::debian(&[Debian::providing("gcc-multilib", "/usr/lib32/crt1.o")])?;
    let sources = workspace::root().join("tests/capture/workloads");
    for source in fs::read_dir(&sources)? {
        let source = source?.file_name();
        let Some(name) = source.to_str().and_then(|name| name.strip_suffix(".c")) else { continue };
        for (width, machine) in [("64", cross::ARM64), ("32", cross::ARM32)] {
            let mut build = Command::new("sh");
            if is_arm {
                build.env("CC", cross::tool(machine, "gcc")?);
            }
            build.arg(sources.join("build")).args([name, width]);
            build.arg(folder.join(format!("{name}{width}"))).run()?;
        }
    }
    Ok(())
}
