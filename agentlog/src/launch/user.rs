//! Decides whom the agent runs as.

use std::ffi::OsStr;
use std::fs;

use agentlog_ledger::text::from_os;
use agentlog_sys::accounts::{Account, invokers};
use agentlog_sys::credentials::Identity;
use agentlog_sys::process::set_variable;
use anyhow::{Context, Result, ensure};
use rustix::process::{DumpableBehavior, geteuid, set_dumpable_behavior};

/// `HOME` as the kernel reports the paths below it, which is past any symlink.
pub fn real_home(home: &OsStr) -> String {
    from_os(fs::canonicalize(home).unwrap_or_else(|_| home.into()))
}

#[derive(Default)]
pub struct RunAs {
    /// Absent when the agent keeps the launcher's own.
    pub identity: Option<Identity>,
    /// The account behind `sudo agentlog`, whose variables sudo replaced with root's.
    invoker: Option<Account>,
}

impl RunAs {
    /// `user` is a name or a uid. Without one, it is whoever typed the command.
    pub fn choose(user: Option<&str>) -> Result<Self> {
        let Some(user) = user else {
            return Ok(sudo_invoker().map_or_else(Self::default, |uid| {
                let invoker = Account::by_uid(uid);
                Self { identity: Some(identity(uid, invoker.as_ref())), invoker }
            }));
        };
        let number = user.parse().ok().filter(|&uid| uid != u32::MAX);
        let account = number.map_or_else(|| Account::by_name(user), Account::by_uid);
        let uid = number.or(account.as_ref().map(|account| account.uid)).with_context(|| {
            format!("there is no user `{user}`; give --user a login name or a numeric uid")
        })?;
        if geteuid().is_root() {
            return Ok(Self { identity: Some(identity(uid, account.as_ref())), invoker: None });
        }
        ensure!(uid == geteuid().as_raw(), "only root can run a command as `{user}`; use sudo");
        Ok(Self::default())
    }

    /// Turns this process into the user, and undoes what sudo did to its environment.
    pub fn assume(&self) -> Result<()> {
        if let Some(identity) = &self.identity {
            identity.assume().with_context(|| format!("cannot become uid {}", identity.uid))?;
            // A change of uid hides /proc/self from the process, until its exec.
            set_dumpable_behavior(DumpableBehavior::Dumpable)?;
        }
        if let Some(invoker) = &self.invoker {
            for name in
                ["SUDO_UID", "SUDO_GID", "SUDO_USER", "SUDO_HOME", "SUDO_COMMAND", "DOAS_USER"]
            {
                set_variable(name.as_ref(), None)?;
            }
            let Account { name, home, shell, .. } = invoker;
            for (variable, value) in
                [("HOME", home), ("USER", name), ("LOGNAME", name), ("SHELL", shell)]
            {
                set_variable(variable.as_ref(), Some(value))?;
            }
        }
        Ok(())
    }
}

/// The ordinary user who ran this process through sudo or doas.
pub fn sudo_invoker() -> Option<u32> {
    let uid = invokers().next()??;
    (geteuid().is_root() && uid != 0 && uid != u32::MAX).then_some(uid)
}

fn identity(uid: u32, account: Option<&Account>) -> Identity {
    match account {
        Some(account) => Identity { uid, gid: account.gid, groups: account.groups() },
        None => Identity { uid, gid: uid, groups: Vec::new() },
    }
}
