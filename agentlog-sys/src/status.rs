//! What `/proc` says about a process.

use std::os::fd::{AsRawFd, BorrowedFd};
use std::{fs, io};

use crate::credentials::Identity;

#[derive(Debug, PartialEq)]
pub struct Status {
    pub parent: u32,
    /// The real, effective, saved and file system ids.
    pub uids: Vec<u32>,
    pub gids: Vec<u32>,
    /// The effective uid, with the real gid: a set-gid program's group is not its user's to borrow.
    pub identity: Identity,
}

impl Status {
    pub fn read(pid: u32) -> io::Result<Self> {
        // The process chooses its name, which need not be text. The kernel escapes its newlines.
        let status = fs::read(format!("/proc/{pid}/status"))?;
        Self::parse(&String::from_utf8_lossy(&status)).ok_or(io::ErrorKind::InvalidData.into())
    }

    fn parse(status: &str) -> Option<Self> {
        let (uids, gids) = (numbers(status, "Uid:")?, numbers(status, "Gid:")?);
        let identity = Identity {
            uid: *uids.get(1)?,
            gid: *gids.first()?,
            groups: numbers(status, "Groups:")?,
        };
        Some(Self { parent: *numbers(status, "PPid:")?.first()?, uids, gids, identity })
    }
}

/// The pid behind a pidfd, unless it is no pidfd or its process has ended or is out of sight.
pub fn pid_of(pidfd: BorrowedFd) -> Option<u32> {
    let info = fs::read_to_string(format!("/proc/self/fdinfo/{}", pidfd.as_raw_fd())).ok()?;
    numbers(&info, "Pid:")?.first().copied().filter(|&pid| pid != 0)
}

fn numbers(text: &str, label: &str) -> Option<Vec<u32>> {
    let line = text.lines().find_map(|line| line.strip_prefix(label))?;
    line.split_whitespace().map(|number| number.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_name_cannot_pose_as_a_field() {
        let status =
            "Name:\tx\\nUid:\t0 0\nPPid:\t7\nUid:\t1\t2\t3\t4\nGid:\t5\t6\t7\t8\nGroups:\t \n";
        let identity = Identity { uid: 2, gid: 5, groups: vec![] };
        assert_eq!(
            Status::parse(status),
            Some(Status { parent: 7, uids: vec![1, 2, 3, 4], gids: vec![5, 6, 7, 8], identity })
        );
    }
}
