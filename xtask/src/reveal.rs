//! Lets the users that tests invent reach folders inside a private home.
//!
//! A folder that is closed to others is covered by an open one, which shows only the entries that
//! lead to what is needed. Paths stay the same, and nothing changes outside the mount namespace.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rustix::mount::{MountFlags, mount, mount_bind_recursive};

const OTHERS_MAY_ENTER: u32 = 0o001;

/// The caller must be root, in a private mount namespace.
pub fn folders(needed: &[PathBuf]) -> Result<()> {
    // A folder may be reached through a link, so both ways to it must stay.
    let resolved = needed.iter().filter_map(|folder| folder.canonicalize().ok());
    let needed: Vec<_> = needed.iter().cloned().chain(resolved).collect();
    // Sorted, so that a folder comes before those inside it.
    let on_the_way: BTreeSet<_> = needed.iter().flat_map(|folder| folder.ancestors()).collect();
    for folder in &on_the_way {
        if folder.metadata().is_ok_and(|it| it.permissions().mode() & OTHERS_MAY_ENTER == 0) {
            let is_wanted = |entry: &Path| {
                on_the_way.contains(entry) || needed.iter().any(|whole| entry.starts_with(whole))
            };
            cover(folder, is_wanted)
                .with_context(|| format!("cannot open {} to test users", folder.display()))?;
        }
    }
    Ok(())
}

fn cover(folder: &Path, is_wanted: impl Fn(&Path) -> bool) -> Result<()> {
    let covered = File::open(folder)?;
    mount("tmpfs", folder, "tmpfs", MountFlags::empty(), None)?;
    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    for entry in fs::read_dir(format!("/proc/self/fd/{}", covered.as_raw_fd()))? {
        let entry = entry?;
        let shown = folder.join(entry.file_name());
        if !is_wanted(&shown) {
            continue;
        }
        let kind = entry.file_type()?;
        if kind.is_symlink() {
            symlink(fs::read_link(entry.path())?, shown)?;
            continue;
        }
        if kind.is_dir() { fs::create_dir(&shown) } else { fs::write(&shown, "") }?;
        mount_bind_recursive(entry.path(), shown)?;
    }
    Ok(())
}
