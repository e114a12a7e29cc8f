//! Decides whether anyone but root could have chosen what a path leads to, and shares a folder
//! with one user.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use rustix::fs::XattrFlags;
use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::layout;
use super::place::{MAX_LINKS, STICKY, is_roots_alone, is_user_mount, locate};

/// The uid and gid of the programs that send alerts and fetch timestamps. Debian and systemd both
/// leave it unassigned.
pub const COMPANIONS: u32 = 65_527;

const ACCESS_LIST: &str = "system.posix_acl_access";
/// The tag of an access list's entry for a named user.
const NAMED_USER: u16 = 0x02;

pub enum Missing {
    Refuse,
    Create,
}

/// Resolves a path one step at a time, and refuses it unless root alone controls every step.
/// The result holds no links, and nobody else can change where it leads.
pub fn root_owned(path: &Path, missing: Missing) -> Result<PathBuf> {
    let mut resolved = PathBuf::from("/");
    walk(&mut resolved, &std::path::absolute(path)?, &missing, &mut 0)?;
    ensure!(
        is_roots_alone(&fs::metadata(&resolved)?),
        "others can write to {}",
        resolved.display()
    );
    Ok(resolved)
}

fn walk(resolved: &mut PathBuf, path: &Path, missing: &Missing, links: &mut u32) -> Result<()> {
    for component in path.components() {
        match component {
            Component::ParentDir => drop(resolved.pop()),
            Component::CurDir => continue,
            component => resolved.push(component),
        }
        if matches!(missing, Missing::Create) && resolved.symlink_metadata().is_err() {
            layout::create_folder(resolved, 0o755)
                .with_context(|| format!("cannot create {}", resolved.display()))?;
        }
        let shown = resolved.display();
        let status = resolved.symlink_metadata().with_context(|| format!("cannot read {shown}"))?;
        ensure!(status.uid() == 0, "{shown} belongs to uid {}, not to root", status.uid());
        if status.is_symlink() {
            *links += 1;
            ensure!(*links <= MAX_LINKS, "{shown} is a loop of symbolic links");
            let target = fs::read_link(&resolved)?;
            resolved.pop();
            walk(resolved, &target, missing, links)?;
        } else if !is_roots_alone(&status) && status.mode() & STICKY == 0 {
            bail!("others can write to {shown}");
        } else if is_user_mount(&locate(resolved)?)? {
            bail!("{shown} is on a FUSE file system, which can claim any owner");
        }
    }
    Ok(())
}

/// Whether a recorder is writing this ledger. Anyone can lock their own copy of a cut ledger, so
/// the lock counts only on a file that root alone can write.
pub fn is_live(ledger: &File) -> bool {
    ledger.metadata().is_ok_and(|status| is_roots_alone(&status))
        && fcntl_getlk(ledger, &Flock::from(FlockType::ReadLock)).is_ok_and(|lock| lock.is_some())
}

/// Lets one user read a folder that stays root's. An owner could change the mode, and a group may
/// have other members, so this takes an access control list.
pub fn share(folder: &Path, uid: u32) -> io::Result<()> {
    const VERSION: u32 = 2;
    const NO_ID: u32 = u32::MAX;
    let group = (fs::metadata(folder)?.mode() >> 3 & 7) as u16;
    // The tags for owner, named user, group, mask and others, each with its permission bits.
    let entries: [(u16, u16, u32); 5] = [
        (0x01, 7, NO_ID),
        (NAMED_USER, 5, uid),
        (0x04, group, NO_ID),
        (0x10, 5, NO_ID),
        (0x20, 0, NO_ID),
    ];
    let mut list = VERSION.to_le_bytes().to_vec();
    for (tag, permissions, id) in entries {
        list.extend(
            [&tag.to_le_bytes()[..], &permissions.to_le_bytes(), &id.to_le_bytes()].concat(),
        );
    }
    Ok(rustix::fs::setxattr(folder, ACCESS_LIST, &list, XattrFlags::empty())?)
}

/// The user that [`share`] named.
pub fn shared_with(folder: &Path) -> Option<u32> {
    let mut list = [0; 256];
    let length = rustix::fs::getxattr(folder, ACCESS_LIST, &mut list).ok()?;
    let (entries, _) = list.get(4..length)?.as_chunks::<8>();
    let [.., a, b, c, d] = *entries.iter().find(|it| it.starts_with(&NAMED_USER.to_le_bytes()))?;
    Some(u32::from_le_bytes([a, b, c, d]))
}
