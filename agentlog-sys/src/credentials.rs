//! Changes whom a process acts as. Credentials belong to a thread, so call these before a second
//! one exists.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

use crate::check;

/// The ids that decide what a process may do.
#[derive(Clone, Debug, PartialEq)]
pub struct Identity {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

impl Identity {
    /// Becomes this user for good.
    pub fn assume(&self) -> io::Result<()> {
        // SAFETY: the pointer and the length describe `groups`; the rest are plain numbers.
        unsafe {
            check(libc::setgroups(self.groups.len(), self.groups.as_ptr()))?;
            check(libc::setresgid(self.gid, self.gid, self.gid))?;
            check(libc::setresuid(self.uid, self.uid, self.uid))?;
        }
        Ok(())
    }

    /// Makes `command` run as this user.
    pub fn apply_to(&self, command: &mut Command) {
        let identity = self.clone();
        // SAFETY: `assume` only makes system calls, so it is safe between fork and exec.
        unsafe { command.pre_exec(move || identity.assume()) };
    }

    /// As [`Self::apply_to`], but the program starts with leave to read any file.
    pub fn apply_to_reader(&self, command: &mut Command) {
        let (identity, kept) = (self.clone(), CapabilitySet::DAC_READ_SEARCH);
        let assume = move || {
            thread::set_keep_capabilities(true)?;
            identity.assume()?;
            let kept = kept & thread::capabilities(None)?.permitted;
            let sets = CapabilitySets { effective: kept, permitted: kept, inheritable: kept };
            thread::set_capabilities(None, sets)?;
            kept.iter()
                .try_for_each(|it| Ok(thread::configure_capability_in_ambient_set(it, true)?))
        };
        // SAFETY: `assume` only makes system calls, so it is safe between fork and exec.
        unsafe { command.pre_exec(assume) };
    }

    /// Takes this user's file permissions, and the id `stranger` for everything else.
    ///
    /// Signals and tracing go by the real and effective ids, and files by the file system ids.
    /// So the process can open just what this user can, and yet is out of this user's reach.
    pub fn borrow_file_access(&self, stranger: u32, kept: CapabilitySet) -> io::Result<()> {
        thread::set_keep_capabilities(true)?;
        Self { uid: stranger, gid: stranger, groups: self.groups.clone() }.assume()?;
        let permitted = thread::capabilities(None)?.permitted;
        set_capabilities(permitted)?;
        // SAFETY: these take plain numbers. Each returns the earlier id and never an error, so
        // the second call of each pair checks the first.
        let taken = unsafe {
            libc::setfsgid(self.gid);
            libc::setfsuid(self.uid);
            (libc::setfsuid(self.uid) as u32, libc::setfsgid(self.gid) as u32)
        };
        if taken != (self.uid, self.gid) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        thread::set_keep_capabilities(false)?;
        let root_reads = permitted & CapabilitySet::DAC_READ_SEARCH;
        confine(if self.uid == 0 { root_reads | kept } else { kept })
    }
}

/// Gives up every capability but `kept`, every way to gain one, and core dumps and tracing.
pub fn confine(kept: CapabilitySet) -> io::Result<()> {
    set_capabilities(kept & thread::capabilities(None)?.permitted)?;
    thread::set_no_new_privs(true)?;
    Ok(set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}

/// Gives up a capability for good, unless something that `works` with it does not without.
pub fn keep_only_if_needed(capability: CapabilitySet, works: impl Fn() -> bool) -> io::Result<()> {
    let with = thread::capabilities(None)?;
    let without = with.permitted - capability;
    thread::set_capabilities(None, CapabilitySets { effective: without, ..with })?;
    set_capabilities(if works() { without } else { with.permitted })
}

fn set_capabilities(set: CapabilitySet) -> io::Result<()> {
    let sets =
        CapabilitySets { effective: set, permitted: set, inheritable: CapabilitySet::empty() };
    Ok(thread::set_capabilities(None, sets)?)
}
