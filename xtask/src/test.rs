//! Builds the tests as the user, and runs them as root.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use clap::Args;

use crate::packages::{self, Debian};
use crate::shell::{self, Run, as_root, say};
use crate::workspace::{self, TESTED, cargo};
use crate::{reveal, setup, tools};

/// The system packages that tests drive.
pub const DEBIAN: &[Debian] = &[
    Debian::providing("bind9-dnsutils", "dig"),
    Debian::program("bindfs"),
    Debian::providing("bsdutils", "script"),
    Debian::providing("bubblewrap", "bwrap"),
    Debian::program("chromium"),
    Debian::program("curl"),
    Debian::program("dbus-daemon"),
    Debian::program("fish"),
    Debian::program("gcc"),
    #[cfg(target_arch = "x86_64")]
    Debian::providing("gcc-multilib", "/usr/lib32/crt1.o"),
    Debian::program("git"),
    Debian::providing("iproute2", "ip"),
    Debian::program("jq"),
    Debian::providing("linux-libc-dev", "/usr/include/linux/io_uring.h"),
    Debian::providing("libnotify-bin", "notify-send"),
    Debian::program("make"),
    Debian::program("mount"),
    Debian::providing("nodejs", "node"),
    Debian::program("npm"),
    Debian::providing("openssh-client", "ssh-keygen"),
    Debian::providing("opendoas", "doas"),
    Debian::program("openssl"),
    Debian::providing("postgresql-client", "psql"),
    Debian::program("python3"),
    Debian::providing("python3-dbusmock", "/usr/lib/python3/dist-packages/dbusmock"),
    Debian::providing("python3-venv", "/usr/share/python-wheels"),
    Debian::providing("python3-yaml", "/usr/lib/python3/dist-packages/yaml"),
    Debian::providing("ripgrep", "rg"),
    Debian::program("socat"),
    Debian::program("sqlite3"),
    Debian::program("strace"),
    Debian::program("sudo"),
    Debian::providing("systemd", "systemd-socket-activate"),
    Debian::program("tar"),
    Debian::program("tmux"),
    Debian::providing("util-linux", "unshare"),
    Debian::program("zsh"),
    Debian::program("zstd"),
];

/// Each npm package, and its folder in the tools folder, which tests know as `AGENTLOG_TOOLS`.
/// Installing runs no script but the one named here, which puts the package's program in place.
const NPM: &[(&str, &str, Option<&str>)] = &[
    ("claude-code-2.1.358", "@anthropic-ai/claude-code@2.1.358", Some("install.cjs")),
    ("codex-0.177.3", "@openai/codex@0.177.3", None),
    ("gemini-cli-0.72.0", "@google/gemini-cli@0.72.0", None),
    ("copilot-1.0.102", "@github/copilot@1.0.102", None),
    ("opencode-1.19.5", "opencode-ai@1.19.5", Some("postinstall.mjs")),
];

/// Each virtual environment in the tools folder, and its packages.
const PIP: &[(&str, &[&str])] = &[
    ("claude-agent-sdk-0.2.205", &["claude-agent-sdk==0.2.205"]),
    ("export-checks", &["ocsf-json-schema==1.2.0", "jsonschema==4.26.0", "playwright==1.66.1"]),
    ("verifier", VERIFIER_PACKAGES),
];

/// Each conda-forge package and its version. Its folder in the tools folder is `NAME-VERSION`.
const CONDA: &[(&str, &str)] = &[("minio-server", "2025.01.20.14.49.07")];

/// They are unpacked in the tools folder and never installed, as that would start Docker.
const ENGINES: [&str; 9] = [
    "busybox-static",
    "catatonit",
    "crun",
    "docker-compose",
    "docker.io",
    "iptables",
    "podman",
    "runc",
    "uidmap",
];

pub const VERIFIER_PACKAGES: &[&str] = &["blake3==1.0.12", "PyNaCl==1.6.2", "zstandard==0.26.0"];

/// The prefixes of the variables that tests still get after sudo.
const KEPT_VARIABLES: [&str; 7] =
    ["PATH", "LD_LIBRARY_PATH", "CARGO", "RUST", "AGENTLOG_", "PROPTEST_", "INSTA_"];

/// The tests that only `--all` or a filter runs, so that the rest fit in `.ci/run`'s time.
const SLOW: [&str; 11] = [
    "authority::claude::headless::",
    "authority::claude_messages::",
    "authority::codex::",
    "authority::copilot::",
    "authority::gemini::",
    "authority::launchers::",
    "authority::opencode::",
    "a_flood_of_long_text",
    "a_large_file_goes_up_in_parts",
    "among_thousands_of_renames",
    "reading::index::",
];

#[derive(Args)]
pub struct Arguments {
    /// Run only the tests whose names contain this
    filter: Option<String>,
    /// Also run the slow tests, most of which drive real agents
    #[arg(long)]
    all: bool,
    /// Only install what the tests need
    #[arg(long)]
    prepare: bool,
    /// Run only the end-to-end tests
    #[arg(long)]
    e2e: bool,
    /// Options for the test binaries, such as --nocapture
    #[arg(last = true)]
    options: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    setup::run()?;
    packages::debian(DEBIAN)?;
    for (folder, package, script) in NPM {
        packages::npm(folder, package, *script)?;
    }
    for (folder, packages) in PIP {
        packages::pip(folder, packages)?;
    }
    for (name, version) in CONDA {
        packages::conda(name, version)?;
    }
    let architecture = if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" };
    packages::unpacked("engines", "bookworm", architecture, &ENGINES)?;

    if arguments.prepare {
        return Ok(());
    }

    // JSON's arrays of strings are also TOML's.
    let runner = serde_json::json!([env::current_exe()?, "run-test-binary"]);
    let mut test = cargo("test");
    test.args(TESTED).args(["--no-fail-fast", "--config"]);
    test.arg(format!("target.'cfg(all())'.runner = {runner}"));
    test.args(arguments.e2e.then_some("--test=e2e"));
    test.arg("--").args(&arguments.filter).args(&arguments.options);
    if !arguments.all && arguments.filter.is_none() {
        say("leaving out the slow tests, which `cargo xtask test --all` runs");
        test.args(SLOW.map(|name| format!("--skip={name}")));
    }
    test.run().ok().context("the tests failed; see above")
}

/// Runs one test binary as root, in a mount namespace of its own. This calls itself to get there.
pub fn run_binary(command: &[OsString]) -> Result<()> {
    const OUTER: &str = "XTASK_OUTER_NAMESPACE";
    let namespace = fs::read_link("/proc/self/ns/mnt")?;
    let mut next = if env::var_os(OUTER).is_some_and(|outer| outer != namespace) {
        reveal::folders(&needed_by_test_users()?)?;
        let mut test = Command::new(&command[0]);
        test.args(&command[1..]).env_remove(OUTER);
        test
    } else {
        let mut again = as_root("env")?;
        let variables = env::vars_os().filter(|(name, _)| {
            let name = name.to_string_lossy();
            KEPT_VARIABLES.iter().any(|kept| name.starts_with(kept))
                // Arguments are public, and a registry's token is a `CARGO` variable.
                && !name.ends_with("TOKEN")
        });
        again.args(variables.map(|(name, value)| [name, value].join("=".as_ref())));
        let unshare = shell::find("unshare").context("unshare is missing; install util-linux")?;
        again.arg(format!("{OUTER}={}", namespace.display()));
        again.arg(unshare).args(["--mount", "--propagation=private"]);
        again.arg(env::current_exe()?).arg("run-test-binary").args(command);
        again
    };
    Err(next.exec()).context("cannot start the test binary")
}

/// The programs, their library, the tests' files and the toolchain.
fn needed_by_test_users() -> Result<Vec<PathBuf>> {
    let mut folders = vec![workspace::root().to_owned(), workspace::target()?, tools::cargo_home()];
    folders.extend(env::var_os("RUSTUP_HOME").map(PathBuf::from));
    Ok(folders)
}
