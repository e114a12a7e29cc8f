//! `agentlog export --format bundle`

use std::io::{self, Write};

use agentlog_ledger::store::Verified;
use agentlog_ledger::wording::count;
use anyhow::{Error, Result, ensure};
use clap::Args;

use crate::export::Filter;
use crate::export::bundle::{self, PathPattern, Period, Redaction};
use crate::present::timeline::parse_kind;

#[derive(Args)]
#[command(next_help_heading = "Bundles")]
pub struct BundleOptions {
    /// Withhold lines of these kinds, or of the groups file, process, net, dns and tool
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = withholdable)]
    redact_kind: Vec<String>,
    /// Withhold lines that mention a path that matches, or one below it
    #[arg(long, value_name = "GLOB")]
    redact_path: Vec<PathPattern>,
    /// Withhold the lines of a period; either end may be left out
    #[arg(long, value_name = "FROM..TO")]
    redact_time: Vec<Period>,
    /// Leave out the stored file contents, as any redaction also does
    #[arg(long)]
    no_contents: bool,
    /// With a redaction, keep the file versions and scripts that the shown lines name
    #[arg(long, conflicts_with = "no_contents")]
    with_contents: bool,
}

impl BundleOptions {
    /// `keep` is the export's filter: a bundle withholds what other formats would leave out.
    pub fn redaction(&self, keep: Filter) -> Redaction {
        Redaction {
            keep,
            kinds: self.redact_kind.clone(),
            paths: self.redact_path.clone(),
            periods: self.redact_time.clone(),
            contents: !self.no_contents,
            contents_despite_redaction: self.with_contents,
        }
    }
}

pub fn write(verified: &Verified, redaction: &Redaction, out: &mut dyn Write) -> Result<()> {
    let withheld = bundle::write(verified, redaction, out)?.total();
    if !redaction.is_empty() {
        let also =
            if redaction.contents_despite_redaction { "" } else { ", and all stored contents" };
        let lines = count(verified.report.events, "line");
        let _ = writeln!(io::stderr(), "agentlog: withheld {withheld} of {lines}{also}");
    }
    Ok(())
}

fn withholdable(kind: &str) -> Result<String> {
    let kind = parse_kind(kind).map_err(Error::msg)?;
    ensure!(
        !agentlog_ledger::must_be_shown(&kind),
        "a bundle always shows the header, losses and the close"
    );
    ensure!(kind != "finding", "findings are not in the ledger; withhold their evidence");
    ensure!(kind != "write", "a bundle withholds whole kinds; use `file`, or --redact-path");
    Ok(kind)
}
