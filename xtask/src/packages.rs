//! Installs outside packages, once, and says so. All but Debian's go in the tools folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::shell::{self, Run, SYSTEM_PATH, as_root, say};
use crate::tools;

/// Written last, so that an install that was interrupted is done again.
const RECEIPT: &str = ".installed";

/// A Debian package, known by one of its files so that any distribution's copy will do.
#[derive(Clone, Copy)]
pub struct Debian {
    name: &'static str,
    /// A program on the system's `PATH`, or an absolute path.
    file: &'static str,
}

impl Debian {
    /// A package named after its program.
    pub const fn program(name: &'static str) -> Self {
        Self { name, file: name }
    }

    pub const fn providing(name: &'static str, file: &'static str) -> Self {
        Self { name, file }
    }

    fn is_installed(&self) -> bool {
        let status = || {
            let query = ["--show", "--showformat=${db:Status-Status}", self.name];
            Command::new("dpkg-query").args(query).output()
        };
        std::env::split_paths(SYSTEM_PATH).any(|folder| folder.join(self.file).exists())
            || status().is_ok_and(|output| output.stdout == b"installed")
    }
}

pub fn debian(packages: &[Debian]) -> Result<()> {
    if packages.iter().all(Debian::is_installed) {
        return Ok(());
    }
    // Two tasks may run at once, and `apt-get update` does not wait for another.
    let turn = fs::File::open(env!("CARGO_MANIFEST_DIR"))?;
    turn.lock()?;
    let missing = packages.iter().filter(|package| !package.is_installed());
    let (names, files): (Vec<_>, Vec<_>) = missing.map(|it| (it.name, it.file)).unzip();
    if names.is_empty() {
        return Ok(());
    }
    if shell::find("apt-get").is_none() {
        bail!("install {} (on Debian: {}), then try again", files.join(", "), names.join(" "));
    }
    say(format_args!("installing {} with apt-get", names.join(", ")));
    let apt = || -> Result<Command> {
        let mut command = as_root("env")?;
        command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-oDPkg::Lock::Timeout=300"]);
        Ok(command)
    };
    // One broken source fails the update, though the others may have what is needed.
    if let Err(error) = apt()?.arg("update").run_quietly() {
        say(format_args!("{error:#}"));
    }
    apt()?.args(["install", "--yes", "--no-install-recommends"]).args(names).run_quietly()
}

/// Unpacks Debian's packages and all that they depend on into a folder, which it returns. Nothing
/// is installed and no package's script runs, so they may be of any release or architecture.
pub fn unpacked(folder: &str, suite: &str, architecture: &str, names: &[&str]) -> Result<PathBuf> {
    let what = format!("{} of Debian {suite} for {architecture}", names.join(", "));
    let prefix = once(folder, &what, "mmdebstrap", |prefix| {
        let root = prefix.join("root");
        if root.exists() {
            fs::remove_dir_all(&root)?;
        }
        let options = ["--variant=extract", "--mode=chrootless"];
        let mut unpack = Command::new("mmdebstrap");
        unpack.args(options).arg(format!("--architectures={architecture}"));
        unpack.arg(format!("--include={}", names.join(",")));
        unpack.arg(suite).arg(root).arg(debian_mirror()?).run_quietly()
    })?;
    Ok(prefix.join("root"))
}

/// The archive that this machine's own packages come from. It also installs `mmdebstrap`.
pub fn debian_mirror() -> Result<String> {
    debian(&[Debian::program("mmdebstrap"), Debian::providing("dpkg", "dpkg-deb")])?;
    let list = ["indextargets", "--format=$(REPO_URI)", "Label: Debian"];
    let mirrors = Command::new("apt-get").args(list).read()?;
    let advice = "apt knows no mirror of Debian; run this on Debian, after `apt-get update`";
    Ok(mirrors.lines().next().context(advice)?.to_owned())
}

/// Installs `NAME@VERSION` in `folder`, and returns the folder that has its programs.
/// `script` is one of the package's own, to be run afterwards.
pub fn npm(folder: &str, package: &str, script: Option<&str>) -> Result<PathBuf> {
    let prefix = once(folder, package, "npm", |prefix| {
        if shell::find("npm").is_none() {
            debian(&[Debian::program("npm")])?;
        }
        let mut npm = Command::new("npm");
        npm.args(["install", "--no-audit", "--no-fund", "--ignore-scripts", "--prefix"]);
        npm.arg(prefix).arg(package).run_quietly()?;
        let name = package.rsplit_once('@').map_or(package, |(name, _)| name);
        let installed = prefix.join("node_modules").join(name);
        script
            .map_or(Ok(()), |it| Command::new("node").arg(it).current_dir(installed).run_quietly())
    })?;
    Ok(prefix.join("node_modules/.bin"))
}

/// Installs `NAME==VERSION`s in a virtual environment, and returns the folder of its programs.
pub fn pip(folder: &str, packages: &[&str]) -> Result<PathBuf> {
    let prefix = once(folder, &packages.join(", "), "pip", |prefix| {
        debian(&[Debian::program("python3")])?;
        // The system's Python, as one in a home folder may be out of a test user's reach.
        let python = shell::find_in(SYSTEM_PATH, "python3").context("python3 is missing")?;
        let create = || Command::new(&python).args(["-m", "venv"]).arg(prefix).run_quietly();
        if create().is_err() {
            debian(&[Debian::providing("python3-venv", "Python's ensurepip")])?;
            create()?;
        }
        let mut pip = Command::new(prefix.join("bin/python"));
        pip.args(["-m", "pip", "install"]).args(packages).run_quietly()
    })?;
    Ok(prefix.join("bin"))
}

/// Installs a conda-forge package, and returns its prefix.
pub fn conda(name: &str, version: &str) -> Result<PathBuf> {
    let package = format!("{name}={version}");
    once(&format!("{name}-{version}"), &package, "micromamba", |prefix| {
        let micromamba = shell::find("micromamba").context("micromamba is not installed")?;
        // It refuses a folder that it did not make.
        fs::remove_dir_all(prefix)?;
        Command::new(micromamba)
            .args(["create", "--yes", "--override-channels", "--channel=conda-forge", "--prefix"])
            .arg(prefix)
            .arg(&package)
            .run_quietly()
    })
}

/// Builds a crate's programs into `root/bin`.
pub fn cargo_install(name: &str, version: &str, root: &Path) -> Result<()> {
    say(format_args!("installing {name} {version} with cargo, in {}", root.display()));
    let mut install = crate::shell::cargo("install");
    install.args(["--quiet", "--locked", "--force", name, "--version", version, "--root"]);
    install.arg(root).env("PATH", path_with(&root.join("bin"))?).run()
}

/// Stops cargo from advising the user to put a private folder on their `PATH`.
fn path_with(folder: &Path) -> Result<std::ffi::OsString> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    Ok(std::env::join_paths(std::env::split_paths(&path).chain([folder.to_owned()]))?)
}

pub fn once(
    folder: &str,
    packages: &str,
    client: &str,
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let prefix = tools::directory().join(folder);
    let receipt = prefix.join(RECEIPT);
    if fs::read_to_string(&receipt).ok().as_deref() != Some(packages) {
        say(format_args!("installing {packages} with {client}, in {}", prefix.display()));
        fs::create_dir_all(&prefix)?;
        install(&prefix).with_context(|| format!("cannot install {packages}"))?;
        fs::write(receipt, packages)?;
    }
    Ok(prefix)
}
