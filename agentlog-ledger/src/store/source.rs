//! Where a session's files are: in a folder, in a bundle, or just a ledger by itself.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};

use super::bundle::Bundle;
use super::layout;
use super::place::Place;
use crate::format::{self, Form};

#[derive(Clone)]
pub enum Source {
    Folder(PathBuf),
    Bundle(PathBuf, Arc<Bundle>),
    Ledger(PathBuf),
}

impl Source {
    /// A file is known by its content. A ledger under its usual name stands for its folder.
    pub fn at(path: &Path) -> Result<Self> {
        let shown = path.display();
        let real = Place::of_input(path).and_then(|place| place.real_path());
        let path = real.with_context(|| format!("cannot open {shown}"))?;
        if path.is_dir() {
            return Ok(Self::Folder(path));
        }
        let file = layout::open(&path).with_context(|| format!("cannot open {shown}"))?;
        if Bundle::is_one(&file) {
            let bundle = Bundle::open(file)
                .with_context(|| format!("refusing the bundle {shown}"))
                .map_err(|error| anyhow!("{error:#}; ask its sender to export it again"))?;
            return Ok(Self::Bundle(path, Arc::new(bundle)));
        }
        match path.parent() {
            Some(folder) if path.ends_with(layout::LEDGER) => Ok(Self::Folder(folder.to_owned())),
            _ if format::starts_with_seal(&file) => Ok(Self::Ledger(path)),
            _ => bail!(
                "{shown} is not a ledger or a bundle; if it is compressed, decompress it first"
            ),
        }
    }

    /// Whether there is something here that is meant as a session, sound or not.
    pub fn is_at(path: &Path) -> bool {
        let is_session = |file| Bundle::is_one(&file) || format::starts_with_seal(&file);
        path.join(layout::LEDGER).exists() || layout::open(path).is_ok_and(is_session)
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::Folder(path) | Self::Bundle(path, _) | Self::Ledger(path) => path,
        }
    }

    pub fn form(&self) -> Form {
        match self {
            Self::Bundle(_, bundle) => bundle.form,
            Self::Folder(_) | Self::Ledger(_) => Form::Whole,
        }
    }

    pub fn ledger(&self) -> Result<File> {
        let file = match self {
            Self::Folder(folder) => layout::open_below(folder, layout::LEDGER),
            Self::Bundle(_, bundle) => bundle.ledger.try_clone(),
            Self::Ledger(path) => layout::open(path),
        };
        let shown = self.path().display();
        file.map_err(|error| match error.kind() {
            ErrorKind::PermissionDenied => anyhow!("you may not read {shown}; try with sudo"),
            ErrorKind::NotFound => {
                anyhow!("{shown} is not a session: it has no {}", layout::LEDGER)
            }
            _ => anyhow!(error).context(format!("cannot open the ledger of {shown}")),
        })
    }

    pub fn side_file(&self, name: &str) -> io::Result<File> {
        match self {
            Self::Folder(folder) if layout::stays_inside(name) => layout::open_below(folder, name),
            Self::Bundle(_, bundle) => bundle.member(name),
            _ => Err(ErrorKind::NotFound.into()),
        }
    }
}
