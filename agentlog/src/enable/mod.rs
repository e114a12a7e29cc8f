//! Makes recording the default for one user, and undoes that.
//!
//! A folder holds a link to `agentlog` under each agent's name, and each shell's start-up files put
//! that folder first on `PATH`. A link that leads nowhere is passed over by a shell, so agents
//! still start once agentlog is removed.

mod shells;
pub mod system;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use agentlog_agents::start::launcher::ALWAYS_ON;
use agentlog_ledger::store::layout::optional;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

/// One step. None is taken until all have been shown.
pub enum Change {
    Link { path: PathBuf, program: PathBuf },
    Write { path: PathBuf, content: Vec<u8>, adds: Option<String> },
    Remove(PathBuf),
}

/// What `enable` did, which `disable` could not otherwise know.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    edited: BTreeSet<PathBuf>,
    /// The files and folders that were not there before.
    made: BTreeSet<PathBuf>,
}

pub struct Account {
    home: PathBuf,
    journal: Journal,
}

impl Account {
    pub fn own() -> Result<Self> {
        let home = std::env::var_os("HOME").map(PathBuf::from).filter(|it| it.is_absolute());
        let home = home.filter(|it| it.is_dir()).context("HOME does not name a folder")?;
        let owner = rustix::fs::stat(&home)?.st_uid;
        // Root would follow whatever links that user's agents have left.
        ensure!(
            owner == rustix::process::geteuid().as_raw(),
            "{} is another user's; run this as that user, with no sudo in front",
            home.display()
        );
        let mut account = Self { home, journal: Journal::default() };
        let path = account.journal_path();
        if let Some(text) = read(&path)? {
            account.journal = serde_json::from_slice(&text)
                .with_context(|| format!("cannot understand {}; delete it", path.display()))?;
        }
        Ok(account)
    }

    pub fn launchers(&self) -> PathBuf {
        self.home.join(".local/share").join(ALWAYS_ON)
    }

    fn journal_path(&self) -> PathBuf {
        self.launchers().with_file_name("enabled.json")
    }

    /// What is still to do for `program` to record every agent, into `store` if that is not the usual one.
    pub fn to_enable(&self, program: &Path, store: Option<&Path>) -> Result<Vec<Change>> {
        let links = self.links().filter(|path| !path.read_link().is_ok_and(|it| it == program));
        let mut changes: Vec<_> =
            links.map(|path| Change::Link { path, program: program.into() }).collect();
        for (path, syntax) in shells::start_up_files(&self.home) {
            let (before, block) = (read(&path)?, syntax.block(&self.launchers(), store)?);
            // Last in the file, so that it comes after whatever else changes `PATH`.
            let content = [
                shells::without_block(before.as_deref().unwrap_or_default()),
                block.clone().into(),
            ];
            if before != Some(content.concat()) {
                changes.push(Change::Write { path, content: content.concat(), adds: Some(block) });
            }
        }
        Ok(changes)
    }

    pub fn to_disable(&self) -> Result<Vec<Change>> {
        let mut files = self.journal.edited.clone();
        files.extend(shells::start_up_files(&self.home).into_iter().map(|(path, _)| path));
        let mut changes = Vec::new();
        for path in files {
            let Some(before) = read(&path)? else { continue };
            let content = shells::without_block(&before);
            if content.is_empty() && self.journal.made.contains(&path) {
                changes.push(Change::Remove(path));
            } else if content != before {
                changes.push(Change::Write { path, content, adds: None });
            }
        }
        changes.extend(self.links().filter(|path| path.is_symlink()).map(Change::Remove));
        Ok(changes)
    }

    fn links(&self) -> impl Iterator<Item = PathBuf> {
        let (folder, agents) = (self.launchers(), agentlog_agents::ALL.iter());
        agents.flat_map(|agent| agent.programs).map(move |name| folder.join(name))
    }

    /// Notes the changes before any is made, so that an interrupted run can be undone too.
    pub fn remember(&mut self, changes: &[Change]) -> Result<()> {
        for change in changes {
            let missing = change.path().ancestors().filter(|it| it.symlink_metadata().is_err());
            self.journal.made.extend(missing.map(PathBuf::from));
            if let Change::Write { path, .. } = change {
                self.journal.edited.insert(path.clone());
            }
        }
        let content = serde_json::to_vec_pretty(&self.journal)?;
        Change::Write { path: self.journal_path(), content, adds: None }.make()
    }

    /// Removes the journal, and each folder that was made and is empty again.
    pub fn forget(self) -> Result<()> {
        optional(fs::remove_file(self.journal_path()))?;
        for folder in self.journal.made.iter().rev() {
            // One that has come to hold something else stays.
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

impl Change {
    pub fn path(&self) -> &Path {
        match self {
            Self::Link { path, .. } | Self::Write { path, .. } | Self::Remove(path) => path,
        }
    }

    pub fn make(&self) -> Result<()> {
        let make = || {
            self.path().parent().map_or(Ok(()), fs::create_dir_all)?;
            match self {
                Self::Link { path, program } => {
                    optional(fs::remove_file(path))?;
                    symlink(program, path)
                }
                Self::Write { path, content, .. } => shells::overwrite(path, content),
                Self::Remove(path) => fs::remove_file(path),
            }
        };
        make().with_context(|| format!("cannot change {}", self.path().display()))
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    optional(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))
}
