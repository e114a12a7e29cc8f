//! The folders that a session's environment chooses.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::rule::Roots;

pub type Environment = BTreeMap<OsString, OsString>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Places {
    pub home: PathBuf,
    pub workspace: PathBuf,
    /// By the variable that chose each.
    chosen: BTreeMap<String, PathBuf>,
}

impl Places {
    pub fn new<'a>(
        environment: &Environment,
        workspace: PathBuf,
        variables: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        // These travel as JSON, which has no room for bytes that are not text.
        let workspace = PathBuf::from(&*workspace.to_string_lossy());
        let path = |name: &str| {
            let value = environment.get(OsStr::new(name)).filter(|value| !value.is_empty())?;
            Some(workspace.join(&*value.to_string_lossy()))
        };
        let chosen = variables.into_iter().filter_map(|name| Some((name.into(), path(name)?)));
        Self {
            home: path("HOME").unwrap_or_else(|| "/".into()),
            chosen: chosen.collect(),
            workspace,
        }
    }

    pub fn roots(&self) -> Roots<'_> {
        Roots { home: &self.home, workspace: &self.workspace }
    }

    /// Where a variable points, or else `usual`, which starts at the home unless it is absolute.
    pub fn chosen(&self, variable: &str, usual: impl AsRef<std::path::Path>) -> PathBuf {
        self.chosen.get(variable).cloned().unwrap_or_else(|| self.home.join(usual))
    }
}
