//! A private view of the machine, with agentlog installed and users and sudo rules of its own.

use std::process::Command;

use super::harness::{PAUSE, Running};
use crate::support::{AGENTLOG, RECORDER, Scratch};

pub const USER: u32 = 61_001;
pub const OTHER_USER: u32 = 61_002;
pub const GROUP: u32 = 61_003;
pub const PASSWORD: &str = "fake-password";
pub const BIN: &str = "/run/installed/bin";

/// The scratch store appears as the default one. Nothing done here is seen outside.
const SET_UP: &str = r#"
    mount -t tmpfs -o mode=755 none /run
    mkdir -p /run/etc /run/work /run/scratch /run/installed/bin /run/installed/lib/agentlog "$store"
    install() { touch "$2"; mount --bind "$1" "$2"; }
    install "$agentlog" /run/installed/bin/agentlog
    install "$recorder" /run/installed/bin/agentlog-recorder
    duckdb=$(ldd "$agentlog" | awk '/libduckdb/ { print $3 }')
    [ -z "$duckdb" ] || install "$duckdb" /run/installed/lib/agentlog/libduckdb.so

    mount --bind "$scratch" /run/scratch
    mount -t tmpfs -o mode=755 none /var/lib
    mkdir "$scratch" /var/lib/agentlog
    mount --bind /run/scratch "$scratch"
    mount --bind "$store" /var/lib/agentlog

    mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/work none /etc
    printf '%s\n' root:x:0:0::/root:/bin/sh "dev:x:61001:61001::$HOME:/bin/sh" \
        other:x:61002:61002::/:/bin/sh > /etc/passwd
    printf '%s\n' root:x:0: dev:x:61001: other:x:61002: agentlog:x:61003:dev > /etc/group
    printf '%s\n' 'root:*:20000::::::' "dev:$hash:20000::::::" 'other:*:20000::::::' > /etc/shadow
    printf '%s\n' 'Defaults env_reset, use_pty, !fqdn, !lecture, !syslog, !pam_session' \
        'Defaults secure_path=/run/installed/bin:/usr/bin:/bin' "$rule" > /etc/sudoers
    chown -R 61001:61001 "$HOME"
"#;
/// `PASSWORD`, as `openssl passwd -5 -salt agentlog` hashes it.
const HASH: &str = "$5$agentlog$bTxQXO1anomt.HE5U26CzJLG8j/SNM00.GDEp8kLZf6";

pub struct Machine {
    pub scratch: Scratch,
    holder: Running,
}

impl Machine {
    /// `rule` is a line of sudoers for the user `dev`.
    pub fn new(rule: &str) -> Self {
        let scratch = Scratch::new();
        let mut holder = scratch.command("unshare");
        holder.args(["--mount", "--net", "sh", "-ec", &format!("{SET_UP}\n{PAUSE}")]);
        holder.envs([
            ("agentlog", AGENTLOG),
            ("recorder", RECORDER),
            ("rule", rule),
            ("hash", HASH),
        ]);
        holder.env("scratch", scratch.root()).env("store", &scratch.store);
        Self { holder: Running::start(&mut holder), scratch }
    }

    pub fn as_root(&self, argv: &[&str]) -> Command {
        let mut command = self.scratch.command("nsenter");
        command.env_remove("AGENTLOG_STORE").env("PATH", format!("{BIN}:{}", crate::support::PATH));
        command.args(["--mount", "--net", "--target", &self.holder.child.id().to_string()]);
        command.args(["env", "--chdir"]).arg(&self.scratch.work).args(argv);
        command
    }

    pub fn as_user(&self, uid: u32, argv: &[&str]) -> Command {
        let uid = uid.to_string();
        let mut command =
            self.as_root(&["setpriv", "--reuid", &uid, "--regid", &uid, "--init-groups"]);
        command.args(argv);
        command
    }

    pub fn shell(&self, uid: u32, script: &str) -> Command {
        self.as_user(uid, &["sh", "-c", script])
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        let _ = self.holder.child.wait();
    }
}
