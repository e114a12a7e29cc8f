//! Debian's cloud kernels, unpacked in the tools folder and never installed.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;

use crate::packages;
use crate::shell::Run;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Series {
    #[value(name = "5.10")]
    Linux5_10,
    #[value(name = "6.1")]
    Linux6_1,
    #[value(name = "6.12")]
    Linux6_12,
    /// Linux 6.12 for arm64
    Arm64,
}

impl Series {
    pub fn is_arm(self) -> bool {
        self == Self::Arm64
    }

    /// The tests of what this kernel lacks.
    pub fn skipped_tests(self) -> &'static [&'static str] {
        match self {
            // Tracepoints for io_uring that the probes can read, Landlock and Multipath TCP.
            Self::Linux5_10 => &["capture::uring::", "what_a_sandbox_refuses", "multipath_tcp"],
            _ => &[],
        }
    }

    /// As Debian names it.
    pub fn architecture(self) -> &'static str {
        if self.is_arm() { "arm64" } else { "amd64" }
    }
}

pub struct Kernel {
    pub series: Series,
    pub release: String,
    root: PathBuf,
}

impl Kernel {
    /// The newest kernel of a series, as of the first time that it was asked for.
    pub fn fetch(series: Series) -> Result<Self> {
        let suite = match series {
            Series::Linux5_10 => "bullseye",
            Series::Linux6_1 => "bookworm",
            Series::Linux6_12 | Series::Arm64 => "trixie",
        };
        let architecture = series.architecture();
        let package = format!("linux-image-cloud-{architecture}");
        let folder = format!("linux-{suite}-{architecture}");
        let root = packages::unpacked(&folder, suite, architecture, &[&package])?;
        let mut files = fs::read_dir(root.join("boot"))?.flatten();
        let release = files
            .find_map(|file| Some(file.file_name().to_str()?.strip_prefix("vmlinuz-")?.to_owned()));
        Ok(Self { series, release: release.context("the package has no kernel")?, root })
    }

    pub fn image(&self) -> PathBuf {
        self.root.join(format!("boot/vmlinuz-{}", self.release))
    }

    /// A module's file, which may be compressed.
    pub fn module(&self, name: &str) -> Result<PathBuf> {
        let mut find = Command::new("find");
        let found = find.arg(&self.root).args(["-name", &format!("{name}.ko*")]).read()?;
        Ok(found.lines().next().with_context(|| format!("the kernel has no {name} module"))?.into())
    }
}
