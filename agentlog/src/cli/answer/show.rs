//! `agentlog show`

use std::io;

use anyhow::Result;

use super::Question;
use crate::analysis::answer::Summary;
use crate::cli::Global;
use crate::present::answer::{Screen, findings, summary};
use crate::present::{Format, json, print_records};

pub fn run(global: &Global, question: &Question) -> Result<()> {
    let summary = Summary::of(&question.database(global)?)?;
    match question.format {
        Format::Json | Format::Jsonl => Ok(json::write_line(&mut io::stdout().lock(), &summary)?),
        Format::Csv => {
            let lines = [
                vec![summary::heading(&summary)],
                summary::trust(&summary),
                summary::granted(&summary),
                summary.findings.iter().map(findings::headline).collect(),
                summary::effects(&summary),
            ];
            print_records(Format::Csv, &["label", "text"], lines.concat())
        }
        Format::Table => {
            let mut screen = Screen::stdout();
            summary::print(&mut screen, &summary)?;
            Ok(screen.finish()?)
        }
    }
}
