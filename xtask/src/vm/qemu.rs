//! Boots a guest under software emulation, with no network.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};

use super::kernel::Kernel;
use crate::packages::{self, Debian};

/// Ends a guest that hangs.
const TIME_LIMIT: &str = "120m";

/// A command that boots `kernel`, with these words on its command line.
pub fn command(kernel: &Kernel, parameters: &str) -> Result<Command> {
    let (package, program, machine, console) = match kernel.series.is_arm() {
        true => ("qemu-system-arm", "qemu-system-aarch64", "-M virt -cpu cortex-a72", "ttyAMA0"),
        false => ("qemu-system-x86", "qemu-system-x86_64", "-cpu max,la57=off", "ttyS0"),
    };
    packages::debian(&[Debian::providing(package, program)])?;
    let mut qemu = Command::new("timeout");
    qemu.args(["--foreground", TIME_LIMIT, program]).args(machine.split(' '));
    // Emulation is quickest with one CPU, and with code at the same address in every run.
    qemu.args(["-accel", "tcg", "-m", "3G", "-nic", "none"]);
    qemu.args(["-display", "none", "-monitor", "none", "-serial", "stdio"]);
    qemu.arg("-kernel").arg(kernel.image()).arg("-append");
    qemu.arg(format!("console={console} quiet panic=-1 mitigations=off norandmaps {parameters}"));
    Ok(qemu)
}

/// Prints the guest's console until it powers off, and returns its lines: a guest has no exit
/// status of its own.
pub fn watch(mut qemu: Command, label: &str) -> Result<Vec<String>> {
    let mut qemu = qemu.stdin(Stdio::null()).stdout(Stdio::piped()).spawn()?;
    let mut lines = Vec::new();
    for line in BufReader::new(qemu.stdout.take().context("no pipe")?).split(b'\n') {
        let line = String::from_utf8_lossy(&line?).trim_end().to_owned();
        println!("[{label}] {line}");
        lines.push(line);
    }
    qemu.wait()?;
    Ok(lines)
}
