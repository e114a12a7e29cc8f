//! Makes recording the default for one user, and undoes that.
//!
//! A folder holds a link to `agentlog` under each agent's name, and each shell's start-up files put
//! that folder first on `PATH`. A link that leads nowhere is passed over by a shell, so agents
//! still start once agentlog is removed.

use std::path::{Path, PathBuf};

use agentlog_agents::start::launcher::ALWAYS_ON;
use anyhow::{Context, Result, ensure};

use super::change::{Change, Journal, read};
use super::shells;

pub struct Account {
    home: PathBuf,
    pub journal: Journal,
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
        let journal = Journal::open(
            home.join(".local/share").join(ALWAYS_ON).with_file_name("enabled.json"),
        )?;
        Ok(Self { home, journal })
    }

    pub fn launchers(&self) -> PathBuf {
        self.home.join(".local/share").join(ALWAYS_ON)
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
}
