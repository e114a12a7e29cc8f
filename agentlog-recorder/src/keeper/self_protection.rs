//! Moves the recorder out of the ways in which a user could starve or kill it with no signal.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use agentlog_ledger::event::session::Warning;

/// Sealing an event takes longer than making one, so a fair share of a busy machine is too little.
pub const NICENESS: i32 = -15;

/// Call as root, before forking. Only what leaves the recorder in the agent's reach is a warning.
pub fn apply() -> Option<Warning> {
    // Where the scheduler groups by session, a thread's niceness counts only within its group.
    let _ = fs::write("/proc/self/autogroup", NICENESS.to_string());
    // An agent that exhausts memory should be what the kernel kills.
    let _ = fs::write("/proc/self/oom_score_adj", "-900");

    let membership = fs::read_to_string("/proc/self/cgroup").ok()?;
    let cgroup = membership.lines().find_map(|line| line.strip_prefix("0::/"))?;
    let error = leave_users_cgroup(Path::new("/sys/fs/cgroup"), cgroup).err()?;
    Some(Warning {
        code: "recorder_cgroup".into(),
        message: format!(
            "the recorder cannot leave its user's cgroup ({error}), which a logout or the agent \
             may end; record through agentlog-recorder.socket"
        ),
    })
}

/// A desktop's terminals run in cgroups that systemd has given to their user, and sudo stays there.
/// A login's own is root's, and is killed when the user logs out.
fn leave_users_cgroup(hierarchy: &Path, cgroup: &str) -> io::Result<()> {
    let is_a_users = |level: &Path| hierarchy.join(level).metadata().is_ok_and(|it| it.uid() != 0);
    let is_a_login = |level: &Path| level.ends_with("user.slice");
    if Path::new(cgroup).ancestors().any(|level| is_a_login(level) || is_a_users(level)) {
        // Of the cgroups that have children, only the root can also hold a process.
        fs::write(hierarchy.join("cgroup.procs"), std::process::id().to_string())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cgroup_below_a_users_own_is_left() {
        let hierarchy = tempfile::tempdir().unwrap();
        let path = |name| hierarchy.path().join(name);
        fs::create_dir_all(path("users/manager/terminal")).unwrap();
        std::os::unix::fs::chown(path("users/manager"), Some(61_001), None).unwrap();

        leave_users_cgroup(hierarchy.path(), "users").unwrap();
        assert!(!path("cgroup.procs").exists());
        leave_users_cgroup(hierarchy.path(), "users/manager/terminal").unwrap();
        assert_eq!(
            fs::read_to_string(path("cgroup.procs")).unwrap(),
            std::process::id().to_string()
        );
    }
}
