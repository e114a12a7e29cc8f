//! What root has configured for a store, in its `settings.toml`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::layout;
use super::ownership::{Missing, root_owned};

const ANCHOR_INTERVAL_SECONDS: u32 = 60;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Keeps each new session from the user it ran as, whose later agents could read it.
    pub root_only: bool,
    pub sink: Option<AnchorSink>,
    pub anchor_interval: Duration,
}

/// Where anchors go.
#[derive(Clone, Debug)]
pub enum AnchorSink {
    File(PathBuf),
    Command { program: String, arguments: Vec<String> },
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    root_only: bool,
    anchors: WrittenAnchors,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenAnchors {
    file: Option<PathBuf>,
    command: Vec<String>,
    interval_seconds: Option<NonZero<u32>>,
}

impl Settings {
    pub fn load(store: &Path) -> Result<Self> {
        let path = store.join(layout::SETTINGS);
        let load = || match layout::optional(path.symlink_metadata())? {
            // The file names a command that root runs.
            Some(_) => Self::parse(&layout::read_text(&root_owned(&path, Missing::Refuse)?)?),
            None => Self::parse(""),
        };
        load().with_context(|| format!("correct or remove {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        // The parser's own message quotes the line, and the caller may not be allowed to read it.
        let Written { root_only, anchors } = toml::from_str(text).or_else(|error| {
            let before = text.get(..error.span().map_or(0, |span| span.start)).unwrap_or_default();
            bail!("line {}: {}", before.matches('\n').count() + 1, error.message())
        })?;
        let sink = match (anchors.file, anchors.command.split_first()) {
            (Some(_), Some(_)) => bail!("anchors go to a `file` or to a `command`, not to both"),
            (Some(file), None) if file.is_relative() => bail!("the anchor file must be absolute"),
            (Some(file), None) => Some(AnchorSink::File(file)),
            (None, Some((program, arguments))) => Some(AnchorSink::Command {
                program: program.clone(),
                arguments: arguments.to_vec(),
            }),
            (None, None) => None,
        };
        let seconds = anchors.interval_seconds.map_or(ANCHOR_INTERVAL_SECONDS, NonZero::get);
        Ok(Self { root_only, sink, anchor_interval: Duration::from_secs(seconds.into()) })
    }
}
