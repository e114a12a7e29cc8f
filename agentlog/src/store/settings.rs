//! What root has configured for a store, in its `settings.toml`.

use std::fs;
use std::num::NonZero;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::layout;
use super::ownership::{Missing, root_owned};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Keeps each new session from the user it ran as, whose later agents could read it.
    pub root_only: bool,
    pub anchors: AnchorSettings,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AnchorSettings {
    /// Each anchor is appended to this file.
    pub file: Option<PathBuf>,
    /// This is run with each anchor on its standard input.
    pub command: Vec<String>,
    pub interval_seconds: NonZero<u32>,
}

impl Default for AnchorSettings {
    fn default() -> Self {
        Self {
            file: None,
            command: Vec::new(),
            interval_seconds: const { NonZero::new(60).unwrap() },
        }
    }
}

impl Settings {
    pub fn load(store: &Path) -> Result<Self> {
        let path = store.join(layout::SETTINGS);
        if layout::optional(path.symlink_metadata())?.is_none() {
            return Ok(Self::default());
        }
        let load = || -> Result<Self> {
            // The file names a command that root runs.
            let text = fs::read_to_string(root_owned(&path, Missing::Refuse)?)?;
            Ok(toml::from_str(&text)?)
        };
        load().with_context(|| format!("cannot use {}; correct or remove it", path.display()))
    }
}
