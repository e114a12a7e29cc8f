//! `agentlog show`

use std::io;

use agentlog_ledger::store::{Session, layout};
use agentlog_ledger::wording::warn;
use anyhow::Result;

use super::Question;
use crate::analysis::answer::Summary;
use crate::cli::Global;
use crate::present::answer::{Screen, findings, summary};
use crate::present::{Format, json, print_records};

pub fn run(global: &Global, question: &Question) -> Result<()> {
    let database = question.database(global)?;
    let summary = Summary::of(&database)?;
    point_to_log(&database.sessions()[0].session);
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

/// What went wrong after the ledger had closed, such as an alert that was given up, is only there.
fn point_to_log(session: &Session) {
    let log = session.side_file(layout::RECORDER_LOG).and_then(|it| it.metadata());
    if session.is_filed() && log.is_ok_and(|it| it.len() > 0) {
        let path = session.folder().join(layout::RECORDER_LOG);
        warn(&format!(
            "the recorder had trouble that the ledger does not show; read {}",
            path.display()
        ));
    }
}
