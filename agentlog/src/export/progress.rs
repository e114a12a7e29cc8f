//! A progress bar on stderr, which is drawn only on a terminal.

use agentlog_ledger::store::Verified;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Counts the ledger lines of these sessions, and goes away when it is dropped.
pub fn bar(sessions: &[Verified]) -> ProgressBar {
    let lines = sessions.iter().map(|verified| verified.report.events);
    let style =
        ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} events, {eta} left")
            .expect("the template is valid");
    ProgressBar::new(lines.fold(0, u64::saturating_add))
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}
