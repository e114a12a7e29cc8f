//! Builds the tarball and the Debian package, and tries each of them.

use std::env::consts::ARCH;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::install::{self, Staged};
use crate::packages::{self, Debian};
use crate::shell::{self, Run, as_root, say};
use crate::tools;
use crate::workspace::{self, Profile, Programs};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn run(check: bool) -> Result<()> {
    packages::debian(&[Debian::providing("dpkg", "dpkg-deb"), Debian::program("gzip")])?;
    let programs = workspace::build(Profile::Release)?;
    let folder = workspace::target()?.join("dist");
    fs::create_dir_all(&folder)?;
    let built = [tarball(&programs, &folder)?, deb(&programs, &folder, "xz")?];

    let names = built.iter().filter_map(|package| package.file_name());
    let sums = Command::new("sha256sum").current_dir(&folder).args(names).read()?;
    fs::write(folder.join("SHA256SUMS"), sums + "\n")?;
    for package in built {
        say(format_args!("built {}", package.display()));
        if check {
            try_out(&package)?;
        }
    }
    Ok(())
}

fn tarball(programs: &Programs, folder: &Path) -> Result<PathBuf> {
    let staged = Staged::everything(programs, Path::new("/usr/local"))?;
    let name = format!("agentlog-{VERSION}-{ARCH}-linux");
    let archive = folder.join(format!("{name}.tar.gz"));
    let mut tar = Command::new("tar");
    tar.current_dir(staged.path()).arg("-czf").arg(&archive);
    tar.args(["--owner=0", "--group=0", "--numeric-owner", "--mode=a+rX,go-w"]);
    tar.arg(format!("--transform=s,^,{name}/,"));
    // With no entries for folders, unpacking over a prefix leaves the modes of its own alone.
    for file in crate::shell::files(staged.path())? {
        tar.arg(file.strip_prefix(staged.path())?);
    }
    tar.run()?;
    Ok(archive)
}

pub fn deb(programs: &Programs, folder: &Path, compression: &str) -> Result<PathBuf> {
    let staged = Staged::everything(programs, Path::new("/usr"))?;
    let root = tempfile::tempdir_in(folder)?;
    install::copy(staged.path(), &root.path().join("usr"), false)?;
    // Debian's zsh keeps the other name for /usr/local.
    let zsh = root.path().join("usr/share/zsh");
    fs::rename(zsh.join("site-functions"), zsh.join("vendor-completions"))?;

    let architecture = if ARCH == "aarch64" { "arm64" } else { "amd64" };
    let glibc = Command::new("getconf").arg("GNU_LIBC_VERSION").read()?;
    let size = Command::new("du").arg("-sk").arg(root.path()).read()?;
    let control = fs::read_to_string(workspace::root().join("packaging/control"))?
        .replace("@VERSION@", VERSION)
        .replace("@ARCHITECTURE@", architecture)
        .replace("@GLIBC@", glibc.trim_start_matches("glibc "))
        .replace("@KILOBYTES@", size.split('\t').next().context("du gave no size")?);
    shell::write(&root.path().join("DEBIAN/control"), control, 0o644)?;
    for script in ["postinst", "prerm"] {
        let text = fs::read(workspace::root().join("packaging").join(script))?;
        shell::write(&root.path().join("DEBIAN").join(script), text, 0o755)?;
    }
    for folder in [root.path(), &root.path().join("DEBIAN")] {
        fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    }

    let package = folder.join(format!("agentlog_{VERSION}_{architecture}.deb"));
    let mut build = Command::new("dpkg-deb");
    build
        .args(["--root-owner-group", &format!("-Z{compression}"), "-z3", "--build"])
        .arg(root.path())
        .arg(&package);
    build.run_quietly()?;
    Ok(package)
}

/// Uses a package where neither the checkout nor Rust can be seen.
fn try_out(package: &Path) -> Result<()> {
    packages::debian(&[
        Debian::providing("binutils", "readelf"),
        Debian::providing("systemd", "systemd-socket-activate"),
    ])?;
    let toolchain = Command::new("rustc").arg("--print=sysroot").read()?;
    let mut check = as_root("sh")?;
    check.arg(workspace::root().join("packaging/check.sh")).arg(package);
    check.args([
        &workspace::target()?,
        workspace::root(),
        &tools::cargo_home(),
        toolchain.as_ref(),
    ]);
    check.run_quietly()?;
    say("it installs, and records and answers both for root and through the socket");
    Ok(())
}
