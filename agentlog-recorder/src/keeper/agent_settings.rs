//! Keeps the files by which agents are wired, out of their reach. They take nothing from the caller.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

use agentlog_agents::start::{launcher, recording};
use agentlog_ledger::store::layout;

pub fn install(store: &Path) -> io::Result<()> {
    let program = std::env::current_exe()?.with_file_name("agentlog");
    let top = recording::folder(store);
    for (name, text) in launcher::files(&program) {
        let file = top.join(name);
        if fs::read(&file).is_ok_and(|installed| installed == text.as_bytes()) {
            continue;
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        layout::replace(&create_folders(store, &file)?, &name, text.as_bytes(), layout::PUBLIC)?;
    }
    for link in launcher::stand_ins().map(|name| top.join(name)) {
        if fs::read_link(&link).is_ok_and(|target| target == program) {
            continue;
        }
        // Another session may be using the old link, or replacing it too.
        let fresh = create_folders(store, &link)?.join(format!(".{}", std::process::id()));
        layout::optional(fs::remove_file(&fresh))?;
        symlink(&program, &fresh)?;
        fs::rename(fresh, link)?;
    }
    Ok(())
}

/// Creates the folders between the store and a file, and returns the file's own.
fn create_folders(store: &Path, file: &Path) -> io::Result<PathBuf> {
    let folders: Vec<_> = file.ancestors().skip(1).take_while(|folder| *folder != store).collect();
    folders.iter().rev().try_for_each(|folder| layout::create_folder(folder, 0o755))?;
    Ok(file.parent().unwrap_or(store).to_owned())
}
