//! What root has configured for a store, in its `settings.toml`.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::layout;
use super::ownership::{Missing, root_owned};

const ANCHOR_INTERVAL_SECONDS: u32 = 60;

#[derive(Clone, Debug)]
pub struct Settings {
    /// Keeps each new session from the user it ran as, whose later agents could read it.
    pub root_only: bool,
    pub sink: Option<AnchorSink>,
    pub anchor_interval: Duration,
    /// The URL of an RFC 3161 timestamp authority, which is given each anchor.
    pub authority: Option<String>,
    pub alerts: Vec<AlertSink>,
}

/// Where high findings go.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum AlertSink {
    Webhook(String),
    Slack(String),
    Command { program: String, arguments: Vec<String> },
    Journal,
    Desktop,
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
    alerts: Vec<WrittenAlert>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenAlert {
    webhook: Option<String>,
    slack: Option<String>,
    command: Vec<String>,
    journal: bool,
    desktop: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenAnchors {
    file: Option<PathBuf>,
    command: Vec<String>,
    authority: Option<String>,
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
        let Written { root_only, anchors, alerts } = toml::from_str(text).or_else(|error| {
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
        let alerts = alerts.into_iter().map(WrittenAlert::sinks).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            root_only,
            sink,
            anchor_interval: Duration::from_secs(seconds.into()),
            authority: url("authority", anchors.authority)?,
            alerts: alerts.concat(),
        })
    }
}

impl WrittenAlert {
    fn sinks(self) -> Result<Vec<AlertSink>> {
        let command = self.command.split_first().map(|(program, arguments)| AlertSink::Command {
            program: program.clone(),
            arguments: arguments.to_vec(),
        });
        let sinks = [
            url("webhook", self.webhook)?.map(AlertSink::Webhook),
            url("slack", self.slack)?.map(AlertSink::Slack),
            command,
            self.journal.then_some(AlertSink::Journal),
            self.desktop.then_some(AlertSink::Desktop),
        ];
        Ok(sinks.into_iter().flatten().collect())
    }
}

/// The error does not quote it, as such a URL is often a secret.
fn url(setting: &str, written: Option<String>) -> Result<Option<String>> {
    let is_for_the_web =
        |it: &str| url::Url::parse(it).is_ok_and(|it| matches!(it.scheme(), "http" | "https"));
    ensure!(
        written.as_deref().is_none_or(is_for_the_web),
        "`{setting}` must be a URL that begins with https:// or http://"
    );
    Ok(written)
}
