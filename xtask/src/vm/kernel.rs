//! Debian's cloud kernels, unpacked in the tools folder and never installed.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::packages;
use crate::shell::{Run, as_root};

pub struct Kernel {
    pub release: String,
    root: PathBuf,
}

impl Kernel {
    /// The newest kernel of a series, such as `6.1`, as of the first time that it was asked for.
    pub fn fetch(series: &str) -> Result<Self> {
        let what = format!("Debian's Linux {series}");
        let root = packages::once(&format!("linux-{series}"), &what, "apt-get", |root| {
            as_root("apt-get")?.arg("update").run_quietly()?;
            let download = tempfile::tempdir()?;
            let mut apt = Command::new("apt-get");
            apt.arg("download")
                .arg(newest_package(series)?)
                .current_dir(&download)
                .run_quietly()?;
            let package = fs::read_dir(&download)?.next().context("nothing was downloaded")??;
            Command::new("dpkg-deb").arg("--extract").arg(package.path()).arg(root).run()
        })?;
        let mut files = fs::read_dir(root.join("boot"))?.flatten();
        let release = files
            .find_map(|file| Some(file.file_name().to_str()?.strip_prefix("vmlinuz-")?.to_owned()));
        Ok(Self { release: release.context("the package has no kernel")?, root })
    }

    pub fn image(&self) -> PathBuf {
        self.root.join(format!("boot/vmlinuz-{}", self.release))
    }

    /// The overlayfs module, which may be compressed.
    pub fn overlay_module(&self) -> Result<PathBuf> {
        let folder = format!("lib/modules/{}/kernel/fs/overlayfs", self.release);
        let mut files = fs::read_dir(self.root.join(folder))?;
        Ok(files.next().context("the package has no overlayfs")??.path())
    }
}

fn newest_package(series: &str) -> Result<String> {
    let pattern = format!(r"^linux-image-{}\..*-cloud-amd64$", series.replace('.', r"\."));
    let found = Command::new("apt-cache").args(["search", "--names-only", &pattern]).read()?;
    let numbers = |name: &&str| -> Vec<u32> {
        name.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok()).collect()
    };
    let newest = found.lines().filter_map(|line| line.split(' ').next()).max_by_key(numbers);
    let advice = "run this on Debian 12, whose archive has both series";
    Ok(newest.with_context(|| format!("no package matches {pattern}; {advice}"))?.to_owned())
}
