//! `agentlog export`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::bundle::{self, BundleOptions};
use crate::analysis::Moment;
use crate::cli::Global;
use crate::export::{Filter, write_file};
use crate::store::Store;

#[derive(Args)]
pub struct Export {
    /// An id or the start of one, a name, a session folder, a bundle, or `last`
    #[arg(default_value = "last")]
    session: String,
    /// What to write
    #[arg(long, value_enum)]
    format: Format,
    /// Where to write it; `-` is standard output
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
    /// Only lines of these kinds
    #[arg(long, value_name = "KIND", value_delimiter = ',')]
    kind: Vec<String>,
    /// Only lines from this time on, such as 2026-01-31T09:30:00Z
    #[arg(long, value_name = "TIME")]
    since: Option<Moment>,
    /// Only lines before this time
    #[arg(long, value_name = "TIME")]
    until: Option<Moment>,
    /// Export a session even if it is tampered or truncated
    #[arg(long)]
    unverified: bool,
    #[command(flatten)]
    bundle: BundleOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// One archive that verifies on any machine
    Bundle,
}

impl Export {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let verified =
            Store::open(&global.store).resolve(&self.session)?.verified(self.unverified)?;
        let filter = Filter { kinds: self.kind, since: self.since, until: self.until };
        match self.format {
            Format::Bundle => {
                let redaction = self.bundle.redaction(filter);
                write_file(&self.output, |out| bundle::write(&verified, &redaction, out))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
