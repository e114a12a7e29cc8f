//! Runs an auditd of the benchmarks' own, for their uid alone, and puts the kernel's settings back.

use std::fs;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::rig::{Rig, words};
use crate::packages;
use crate::shell::{self, Run, say};

const PACKAGES: [&str; 2] = ["auditd", "libauparse0"];
const FILES: [&str; 3] = ["auditd", "auditctl", "libauparse.so.0"];
const CALLS: &str = "openat,unlinkat,execve,connect,clone,clone3,exit_group";
/// Debian's default.
const BACKLOG: &str = "8192";

/// Unpacks Debian's packages. Installing them would start auditing at every boot.
pub fn stage(staged: &Path) -> Result<()> {
    let prefix = packages::once("auditd", &PACKAGES.join(", "), "apt-get download", |prefix| {
        let unpack = r#"apt-get download "$@" && for deb in *.deb; do dpkg -x "$deb" .; done"#;
        let mut shell = Command::new("sh");
        shell.current_dir(prefix).args(["-c", unpack, "sh"]).args(PACKAGES).run_quietly()
    })?;
    for name in FILES {
        let find =
            ["-name", name, "-xtype", "f", "(", "-path", "*bin/*", "-o", "-name", "lib*", ")"];
        let found = Command::new("find").arg(&prefix).args(find).read()?;
        let file = found.lines().next().with_context(|| format!("the packages lack {name}"))?;
        shell::write(&staged.join("audit").join(name), fs::read(file)?, 0o755)?;
    }
    Ok(())
}

pub struct Auditd<'a> {
    rig: &'a Rig,
    daemon: Option<Child>,
    /// The arguments of `auditctl` that undo each change made so far.
    undo: Vec<String>,
}

impl<'a> Auditd<'a> {
    pub fn start(rig: &'a Rig, log: &Path) -> Result<Self> {
        let mut auditd = Self { rig, daemon: None, undo: Vec::new() };
        ensure!(
            auditd.status("pid")? == "0" && auditd.control("-l")? == "No rules",
            "this machine already uses auditing; compare with auditd on one that does not"
        );
        let uid = rig.uid;
        auditd.undo.push(format!("-e {}", auditd.status("enabled")?));
        auditd.undo.push(format!("-b {}", auditd.status("backlog_limit")?));
        auditd.control(&format!("-b {BACKLOG}"))?;
        // Without the first rule, the kernel would also report other users' logins and the like.
        for rule in [
            format!("never,exclude -F uid!={uid}"),
            format!("always,exit -F arch=b64 -S {CALLS} -F uid={uid}"),
        ] {
            auditd.control(&format!("-a {rule}"))?;
            auditd.undo.push(format!("-d {rule}"));
        }

        let folder = rig.scratch.root().join("audit");
        let settings = format!(
            "log_file = {}\nlog_format = ENRICHED\nflush = INCREMENTAL_ASYNC\nfreq = 50\n\
             max_log_file_action = IGNORE\nspace_left = 75\nadmin_space_left = 50\n\
             plugin_dir = {}/plugins\n",
            log.display(),
            folder.display()
        );
        shell::write(&folder.join("auditd.conf"), settings, 0o600)?;
        fs::create_dir_all(folder.join("plugins"))?;
        let mut daemon = auditd.command("auditd");
        let daemon = daemon.args(["-n", "-c"]).arg(folder).stdout(Stdio::null()).spawn()?;
        let pid = auditd.daemon.insert(daemon).id().to_string();
        for _ in 0..200 {
            if auditd.status("pid")? == pid && auditd.status("enabled")? == "1" {
                return Ok(auditd);
            }
            sleep(Duration::from_millis(50));
        }
        bail!("auditd did not start; it cannot run in a container")
    }

    fn command(&self, program: &str) -> Command {
        let folder = self.rig.scratch.root().join("audit");
        let mut command = self.rig.scratch.command(folder.join(program));
        command.env("LD_LIBRARY_PATH", folder);
        command
    }

    fn control(&self, arguments: &str) -> Result<String> {
        self.command("auditctl").args(words(arguments)).read_quietly()
    }

    fn status(&self, name: &str) -> Result<String> {
        let status = self.control("-s")?;
        let value = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        Ok(value.with_context(|| format!("auditctl gave no `{name}`"))?.to_owned())
    }
}

impl Drop for Auditd<'_> {
    fn drop(&mut self) {
        if let Some(mut daemon) = self.daemon.take() {
            // What is still queued would go to the kernel's own log.
            while self.status("backlog").is_ok_and(|backlog| backlog != "0") {
                sleep(Duration::from_millis(50));
            }
            let _ = kill_process(Pid::from_child(&daemon), Signal::TERM);
            let _ = daemon.wait();
        }
        // In this order, auditing is off again before the rule that limits it goes.
        for undo in &self.undo {
            if let Err(error) = self.control(undo) {
                say(format_args!("run `auditctl {undo}` yourself, as {error:#}"));
            }
        }
    }
}
