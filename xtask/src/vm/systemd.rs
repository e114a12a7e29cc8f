//! Installs the Debian package on a guest that runs systemd. `systemd.sh` has the tests.

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::kernel::{Kernel, Series};
use super::qemu;
use crate::packages::{self, Debian};
use crate::shell::{self, Run, as_root, say};
use crate::{dist, workspace};

const PACKAGES: &str = "systemd-sysv,dbus,dbus-user-session,libpam-systemd,libstdc++6,sudo";
const UNIT: &str = "[Unit]\nAfter=multi-user.target\n[Service]\nExecStart=/bin/sh /tests/systemd.sh\n\
    StandardOutput=tty\nStandardError=tty\nTTYPath=/dev/console\nKillMode=process\n";
/// Each boot, and the type of processor that it has if not the usual one.
const BOOTS: [(&str, Option<&str>); 3] =
    [("first", None), ("second", None), ("old_processor", Some("Nehalem"))];

pub fn run() -> Result<()> {
    ensure!(ARCH == "x86_64", "the guest is made on an x86-64 machine");
    let kernel = Kernel::fetch(Series::Linux6_1)?;
    let scratch = tempfile::tempdir()?;
    let disk = make_disk(scratch.path())?;
    say("booting three times under software emulation, which takes some minutes");
    for (boot, processor) in BOOTS {
        let parameters = format!(
            "root=/dev/nvme0n1 rw rootwait systemd.wants=tests.service systemd.setenv=BOOT={boot} \
             systemd.mask=serial-getty@ttyS0.service"
        );
        let mut qemu = qemu::command(&kernel, &parameters)?;
        qemu.args(["-no-reboot", "-device", "nvme,serial=root,drive=root", "-drive"]);
        qemu.arg(format!("id=root,if=none,format=raw,cache=unsafe,file={}", disk.display()));
        qemu.args(processor.into_iter().flat_map(|name| ["-cpu", name]));
        let passed = qemu::watch(qemu, boot)?.iter().any(|line| line.ends_with("all passed"));
        ensure!(passed, "a test failed in the guest; see above");
    }
    Ok(())
}

fn make_disk(scratch: &Path) -> Result<PathBuf> {
    packages::debian(&[Debian::providing("e2fsprogs", "mke2fs")])?;
    let debian = packages::once("systemd-guest", PACKAGES, "mmdebstrap", |folder| {
        let mirror = packages::debian_mirror()?;
        let mut install = as_root("mmdebstrap")?;
        install.args(["--variant=apt", &format!("--include={PACKAGES}"), "bookworm"]);
        install.arg(folder.join("root.tar")).arg(mirror).run_quietly()
    })?;
    let added = scratch.join("added");
    shell::write(&added.join("etc/systemd/system/tests.service"), UNIT, 0o644)?;
    shell::write(&added.join("tests/systemd.sh"), include_str!("systemd.sh"), 0o644)?;
    let package = dist::deb(&workspace::build_tests(ARCH)?.1, scratch, "none")?;
    fs::rename(package, added.join("tests/agentlog.deb"))?;

    let disk = scratch.join("disk");
    fs::File::create(&disk)?.set_len(3 << 30)?;
    let script = r#"trap 'rm -rf root' EXIT; mkdir root && tar -xf "$0" -C root && cp -r added/. root &&
        mke2fs -q -t ext4 -d root disk"#;
    as_root("sh")?.args(["-c", script]).arg(debian.join("root.tar")).current_dir(scratch).run()?;
    Ok(disk)
}
