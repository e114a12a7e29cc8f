//! The two steps that are the whole machine's, and so need root: the socket and the retention timer.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::launch::raise::{self, SYSTEM_SOCKET};

/// Commands to run as root, in order.
pub struct Step(pub Vec<Vec<String>>);

pub fn has_systemd() -> bool {
    Path::new("/run/systemd/system").is_dir()
}

pub fn has_unit(name: &str) -> bool {
    let folders = ["/etc", "/usr/lib", "/lib"].map(|it| Path::new(it).join("systemd/system"));
    has_systemd() && folders.iter().any(|folder| folder.join(name).exists())
}

/// Whether this user would be asked for a password at each start.
pub fn needs_socket() -> bool {
    !rustix::process::geteuid().is_root()
        && rustix::fs::access(SYSTEM_SOCKET, rustix::fs::Access::WRITE_OK).is_err()
}

/// The ages of the retention timers that are on.
pub fn retention() -> Vec<String> {
    let wanted = std::fs::read_dir("/etc/systemd/system/timers.target.wants").into_iter().flatten();
    let age =
        |name: &str| Some(name.strip_prefix("agentlog-prune@")?.strip_suffix(".timer")?.into());
    wanted.flatten().filter_map(|entry| age(entry.file_name().to_str()?)).collect()
}

impl Step {
    pub fn socket(user: &str) -> Self {
        Self(vec![
            words(&["systemd-sysusers", "agentlog.conf"]),
            words(&["systemctl", "enable", "--now", "agentlog-recorder.socket"]),
            words(&["usermod", "--append", "--groups", "agentlog", user]),
        ])
    }

    /// A timer with another age is turned off, or the shorter of the two would rule.
    pub fn keep(age: &str) -> Self {
        let unit = |verb, age: &str| {
            words(&["systemctl", verb, "--now", &format!("agentlog-prune@{age}.timer")])
        };
        let others = retention().into_iter().filter(|other| other != age);
        Self(others.map(|other| unit("disable", &other)).chain([unit("enable", age)]).collect())
    }

    pub fn take(&self) -> Result<()> {
        self.0.iter().try_for_each(|words| {
            let typed = shell_words::join(words);
            let status = raise::as_root(words)?.status();
            let status = status.with_context(|| format!("cannot run `{typed}`"))?;
            ensure!(status.success(), "`{typed}` failed ({status})");
            Ok(())
        })
    }
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|word| (*word).to_owned()).collect()
}
