//! What an alert says. All of it comes from the ledger, whose secrets are scrubbed.

use agentlog_ledger::store::Session;
use agentlog_ledger::text::printable;
use jiff::Timestamp;
use serde::Serialize;

use crate::analysis::answer::Finding;
use crate::present::answer::findings;
use crate::present::{shell_words, shorten};

const LONGEST_TEXT: usize = 500;

#[derive(Clone, Serialize)]
pub struct Alert {
    /// `finding`, or `trouble` if findings may be going unreported.
    pub alert: &'static str,
    pub session: String,
    pub host: String,
    pub user: String,
    pub folder: String,
    pub time: Timestamp,
    pub severity: &'static str,
    pub rule: Option<String>,
    pub seq: Option<u64>,
    pub technique: Option<String>,
    pub summary: String,
    /// The program, the tool call and who allowed it.
    pub cause: Option<String>,
    /// The command to run next.
    pub next: String,
}

impl Alert {
    pub fn of_finding(session: &Session, finding: &Finding) -> Self {
        let cause = findings::cause_in_brief(finding, LONGEST_TEXT);
        let alert = Self::of_trouble(session, &finding.summary, "why");
        Self {
            alert: "finding",
            time: finding.time,
            rule: Some(finding.rule.clone()),
            seq: Some(finding.seq),
            technique: finding.technique.clone(),
            cause: Some(cause).filter(|it| !it.is_empty()),
            next: format!("{} {}", alert.next, finding.seq),
            ..alert
        }
    }

    /// `command` is the one of agentlog's that tells more.
    pub fn of_trouble(session: &Session, summary: &str, command: &str) -> Self {
        let (intro, store) = (session.intro(), session.store().path().to_string_lossy());
        let user = intro.user.as_ref().map(|it| it.name.clone().unwrap_or(it.uid.to_string()));
        let store = match store == agentlog_ledger::store::DEFAULT_PATH {
            true => String::new(),
            false => format!(" --store {}", shell_words([store])),
        };
        Self {
            alert: "trouble",
            session: session.id().to_string(),
            host: text(intro.host.as_ref().map_or("", |it| &it.name)),
            user: text(&user.unwrap_or_default()),
            folder: text(intro.command.as_ref().map_or("", |it| &it.cwd)),
            time: Timestamp::now(),
            severity: "high",
            rule: None,
            seq: None,
            technique: None,
            summary: text(summary),
            cause: None,
            next: format!("agentlog{store} {command} {}", session.id().short()),
        }
    }

    /// It holds nothing that the agent chose.
    pub fn title(&self) -> String {
        let what = self.rule.as_ref().map_or("Trouble".into(), |it| format!("High finding {it}"));
        format!("{what} in session {:.8} of {}@{}", self.session, self.user, self.host)
    }

    /// What follows the title, for people.
    pub fn lines(&self) -> Vec<String> {
        let cause = self.cause.as_ref().map(|it| format!("Cause: {it}"));
        [Some(self.summary.clone()), cause, Some(format!("Next: {}", self.next))]
            .into_iter()
            .flatten()
            .collect()
    }
}

fn text(recorded: &str) -> String {
    shorten(&printable(recorded), LONGEST_TEXT).into_owned()
}
