//! The guests' initramfs: the tests, the programs that they drive, and those programs' libraries.

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::kernel::Kernel;
use crate::packages::{self, Debian};
use crate::shell::{self, Run, SYSTEM_PATH};
use crate::workspace::{self, Programs};

/// This machine's own, so that the tests see the same calls in the guest.
const PROGRAMS: &str = "bash busybox cat curl echo getent ip ln mkdir mount mv rm sh touch true \
                        umount unshare";

pub fn build(
    scratch: &Path,
    test_binary: &Path,
    programs: &Programs,
    kernels: &[Kernel],
    filter: Option<&str>,
) -> Result<PathBuf> {
    packages::debian(&[
        Debian::providing("busybox-static", "busybox"),
        Debian::program("cpio"),
        Debian::program("curl"),
        Debian::providing("gcc-multilib", "/usr/lib32/crt1.o"),
        Debian::providing("iproute2", "ip"),
    ])?;
    let root = scratch.join("root");
    for folder in
        "dev etc modules proc sys tmp usr/bin usr/lib usr/sbin var/lib workloads".split(' ')
    {
        fs::create_dir_all(root.join(folder))?;
    }
    for folder in ["bin", "lib", "sbin"] {
        symlink(format!("usr/{folder}"), root.join(folder))?;
    }
    for file in ["resolv.conf", "nsswitch.conf"] {
        File::create(root.join("etc").join(file))?;
    }
    fs::write(root.join("etc/passwd"), "root:x:0:0::/root:/bin/sh\n")?;

    for name in PROGRAMS.split_whitespace() {
        let program = shell::find_in(SYSTEM_PATH, name).with_context(|| format!("no {name}"))?;
        add_program(&root, &program, &Path::new("/usr/bin").join(name))?;
    }
    // The tests know the programs by their paths on this machine.
    for program in [test_binary, &programs.agentlog, &programs.recorder, &programs.hook] {
        add_program(&root, program, program)?;
    }
    add_file(&root, &programs.duckdb, &programs.duckdb)?;
    symlink(&programs.duckdb, root.join("usr/lib/libduckdb.so"))?;
    for kernel in kernels {
        fs::copy(kernel.overlay_module()?, root.join("modules").join(&kernel.release))?;
    }
    add_workloads(&root.join("workloads"))?;

    let tests =
        [test_binary.to_str().context("the path is not UTF-8")?, filter.unwrap_or("capture::")];
    fs::write(root.join("tests"), tests.join("\n") + "\n")?;
    fs::write(root.join("init"), include_str!("init"))?;
    fs::set_permissions(root.join("init"), fs::Permissions::from_mode(0o755))?;

    let image = scratch.join("initramfs");
    let archive = "find . | cpio --create --format=newc --owner=0:0 --quiet";
    Command::new("sh")
        .args(["-c", archive])
        .current_dir(root)
        .stdout(File::create(&image)?)
        .run()?;
    Ok(image)
}

fn add_program(root: &Path, program: &Path, destination: &Path) -> Result<()> {
    add_file(root, program, destination)?;
    // `ldd` fails for a static program, which needs nothing.
    let libraries = Command::new("ldd").arg(program).output().context("cannot run ldd")?.stdout;
    for line in String::from_utf8_lossy(&libraries).lines() {
        if let Some((library, _)) = line.find('/').and_then(|start| line[start..].rsplit_once(" ("))
        {
            add_file(root, library.as_ref(), library.as_ref())?;
        }
    }
    Ok(())
}

fn add_file(root: &Path, file: &Path, destination: &Path) -> Result<()> {
    let copy = root.join(destination.strip_prefix("/")?);
    fs::create_dir_all(copy.parent().context("a file has a folder")?)?;
    if !copy.exists() {
        fs::copy(file, copy).with_context(|| format!("cannot copy {}", file.display()))?;
    }
    Ok(())
}

fn add_workloads(folder: &Path) -> Result<()> {
    let sources = workspace::root().join("tests/capture/workloads");
    for source in fs::read_dir(&sources)? {
        let source = source?.file_name();
        let Some(name) = source.to_str().and_then(|name| name.strip_suffix(".c")) else { continue };
        for width in ["64", "32"] {
            let mut build = Command::new("sh");
            build.arg(sources.join("build")).args([name, width]);
            build.arg(folder.join(format!("{name}{width}"))).run()?;
        }
    }
    Ok(())
}
