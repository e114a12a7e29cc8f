//! The changes that `enable` and `disable` make to files, and the journal by which they are undone.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use agentlog_ledger::store::layout::optional;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::shells;

/// One step. None is taken until all have been shown.
pub enum Change {
    Link {
        path: PathBuf,
        program: PathBuf,
    },
    Write {
        path: PathBuf,
        content: Vec<u8>,
        adds: Option<String>,
    },
    Script {
        path: PathBuf,
        text: String,
    },
    /// Keeps a file as it was, for root alone.
    Copy {
        path: PathBuf,
        content: Vec<u8>,
    },
    Remove(PathBuf),
}

/// What `enable` did, which `disable` could not otherwise know.
#[derive(Default, Serialize, Deserialize)]
pub struct Journal {
    #[serde(skip)]
    path: PathBuf,
    pub edited: BTreeSet<PathBuf>,
    /// The files and folders that were not there before.
    pub made: BTreeSet<PathBuf>,
}

impl Journal {
    pub fn open(path: PathBuf) -> Result<Self> {
        let journal = read(&path)?.map(|text| serde_json::from_slice(&text)).transpose();
        let journal =
            journal.with_context(|| format!("cannot understand {}; delete it", path.display()))?;
        Ok(Self { path, ..journal.unwrap_or_default() })
    }

    /// Notes the changes before any is made, so that an interrupted run can be undone too.
    pub fn remember(&mut self, changes: &[Change]) -> Result<()> {
        let paths = changes.iter().map(Change::path).chain(self.path.parent());
        let missing = paths.flat_map(Path::ancestors).filter(|it| it.symlink_metadata().is_err());
        self.made.extend(missing.map(PathBuf::from));
        for change in changes {
            if let Change::Write { path, .. } = change {
                self.edited.insert(path.clone());
            }
        }
        let content = serde_json::to_vec_pretty(self)?;
        Change::Write { path: self.path.clone(), content, adds: None }.make()
    }

    /// Removes the journal, and what `tidy` does.
    pub fn forget(self) -> Result<()> {
        optional(fs::remove_file(&self.path))?;
        self.tidy();
        Ok(())
    }

    /// Removes each folder that was made and is empty again.
    pub fn tidy(&self) {
        for folder in self.made.iter().rev() {
            // One that has come to hold something else stays.
            let _ = fs::remove_dir(folder);
        }
    }
}

impl Change {
    pub fn path(&self) -> &Path {
        match self {
            Self::Link { path, .. } | Self::Write { path, .. } | Self::Remove(path) => path,
            Self::Script { path, .. } | Self::Copy { path, .. } => path,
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
                Self::Script { path, text } => replace(path, text.as_bytes(), 0o755),
                Self::Copy { path, content } => replace(path, content, 0o600),
                Self::Remove(path) => fs::remove_file(path),
            }
        };
        make().with_context(|| format!("cannot change {}", self.path().display()))
    }
}

/// In one step, as the engine may be running the file.
fn replace(path: &Path, content: &[u8], mode: u32) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(content)?;
    file.as_file().set_permissions(fs::Permissions::from_mode(mode))?;
    Ok(file.persist(path).map(drop)?)
}

pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    optional(fs::read(path)).with_context(|| format!("cannot read {}", path.display()))
}
