//! Runs the capture tests on Debian's kernels, in QEMU, with the binaries that ran on this one.
//!
//! A newer kernel's verifier accepts more, so loading the probes here proves nothing about them.

mod image;
mod kernel;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;

use anyhow::{Context, Result, ensure};

use self::kernel::Kernel;
use crate::packages::{self, Debian};
use crate::shell::say;
use crate::workspace::Programs;

const SERIES: [&str; 2] = ["6.1", "6.12"];
/// Ends a guest that hangs.
const TIME_LIMIT: &str = "30m";

pub fn run(test_binary: &Path, programs: &Programs, filter: Option<&str>) -> Result<()> {
    ensure!(cfg!(target_arch = "x86_64"), "the guests are x86-64, and so must this machine be");
    packages::debian(&[Debian::providing("qemu-system-x86", "qemu-system-x86_64")])?;
    let kernels = SERIES.iter().map(|series| Kernel::fetch(series)).collect::<Result<Vec<_>>>()?;
    let scratch = tempfile::tempdir()?;
    let image = image::build(scratch.path(), test_binary, programs, &kernels, filter)?;

    say("running the capture tests under software emulation, which takes some minutes");
    thread::scope(|scope| {
        let guests: Vec<_> = kernels.iter().map(|it| scope.spawn(|| boot(it, &image))).collect();
        let results: Vec<_> = guests.into_iter().map(|guest| guest.join()).collect();
        results.into_iter().try_for_each(|result| result.expect("booting does not panic"))
    })
}

fn boot(kernel: &Kernel, image: &Path) -> Result<()> {
    let mut qemu = Command::new("timeout");
    qemu.args(["--foreground", TIME_LIMIT, "qemu-system-x86_64"]);
    // Emulation is quickest with one CPU, and with code at the same address in every run.
    qemu.args(["-accel", "tcg", "-cpu", "max,la57=off", "-m", "2G", "-nic", "none"]);
    qemu.args(["-display", "none", "-monitor", "none", "-serial", "stdio", "-no-reboot"]);
    qemu.args(["-append", "console=ttyS0 quiet panic=-1 mitigations=off norandmaps"]);
    qemu.arg("-kernel").arg(kernel.image()).arg("-initrd").arg(image);
    let mut qemu = qemu.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let mut passed = false;
    for line in BufReader::new(qemu.stdout.take().context("no pipe")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).trim_end().to_owned();
        // A guest has no exit status of its own.
        passed |= line.strip_prefix("test result: ok. ").is_some_and(|it| !it.starts_with("0 "));
        println!("[{}] {line}", kernel.release);
    }
    qemu.wait()?;
    ensure!(passed, "the capture tests failed, or none ran, on {}; see above", kernel.release);
    Ok(())
}
