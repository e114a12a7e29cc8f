//! Runs the capture tests on Debian's kernels, in QEMU.
//!
//! A newer kernel's verifier accepts more, so loading the probes here proves nothing about them.

mod image;
mod kernel;
mod qemu;
pub mod systemd;

use std::path::Path;
use std::thread;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use self::kernel::{Kernel, Series};
use crate::shell::say;

#[derive(Args)]
pub struct Arguments {
    /// Run only the tests whose names contain one of these
    #[arg(default_value = "capture::")]
    filters: Vec<String>,
    /// Boot only this kernel; it can be repeated
    #[arg(long, value_name = "SERIES")]
    kernel: Vec<Series>,
}

pub fn run(Arguments { filters, kernel }: &Arguments) -> Result<()> {
    ensure!(cfg!(target_arch = "x86_64"), "the guests are made on an x86-64 machine");
    let chosen = if kernel.is_empty() { Series::value_variants() } else { kernel };
    let mut results = Vec::new();
    for batch in chosen.chunks(thread::available_parallelism()?.get()) {
        let scratch = tempfile::tempdir()?;
        let mut guests = Vec::new();
        for series in batch {
            let kernel = Kernel::fetch(*series)?;
            let image = image::build(&scratch.path().join(&kernel.release), &kernel, filters)?;
            guests.push((kernel, image));
        }
        say("running the capture tests under software emulation, which takes some minutes");
        thread::scope(|scope| {
            let boots = guests.iter().map(|(kernel, image)| scope.spawn(|| test(kernel, image)));
            let boots: Vec<_> = boots.collect();
            results.extend(boots.into_iter().map(|it| it.join().expect("booting does not panic")));
        });
    }
    results.into_iter().collect()
}

fn test(kernel: &Kernel, image: &Path) -> Result<()> {
    let mut qemu = qemu::command(kernel, "")?;
    qemu.arg("-no-reboot").arg("-initrd").arg(image);
    let passed = qemu::watch(qemu, &kernel.release)?.iter().any(|line| {
        line.strip_prefix("test result: ok. ").is_some_and(|count| !count.starts_with("0 "))
    });
    ensure!(passed, "the capture tests failed, or none ran, on {}; see above", kernel.release);
    Ok(())
}
