//! The answer on the first screen: the gravest finding, what left, and who and what was behind it.

use std::cmp::Reverse;

use agentlog_ledger::wording::thousands;

use super::inquiry::{Inquiry, MOST_LEAKS};
use super::parts::{Link, Statement};
use crate::analysis::answer::{Absence, Severity, Summary, Topic};
use crate::present::answer::{chain, findings};

pub struct Lead {
    pub level: &'static str,
    pub headline: Link,
    pub tally: String,
    pub statements: Vec<Statement>,
}

impl Lead {
    pub fn of(summary: &Summary, inquiry: &Inquiry) -> Self {
        let coverage = &summary.record.gaps;
        let grave = summary.findings.iter().filter(|it| it.stands() && it.severity > Severity::Low);
        // Of those that are equally grave, it is the one about the first leak in the list.
        let first_leak = inquiry.leaks.first().map(|it| it.seq);
        let gravest = grave.min_by_key(|it| {
            (Reverse(it.severity), it.sink.as_ref().is_none_or(|sink| Some(sink.seq) != first_leak))
        });
        let mut statements = Statement::list("What left", left(summary, inquiry));
        statements.extend(gravest.into_iter().flat_map(|it| inquiry.account(it)));
        let nothing = match coverage.absence(Topic::Findings) {
            Absence::Proven => "No finding is high or medium",
            Absence::NotSeen => "No high or medium finding was seen, in a record that has gaps",
            Absence::Withheld => "This record cannot show whether there was a finding",
        };
        let all = Link { to: "findings".into(), text: nothing.into() };
        Self {
            level: gravest.map_or("", |it| it.severity.name()),
            headline: gravest.map_or(all, |it| Link::finding(it.seq, &it.rule).saying(&it.summary)),
            tally: findings::tally_within(&summary.findings, coverage),
            statements,
        }
    }
}

fn left(summary: &Summary, inquiry: &Inquiry) -> Vec<Statement> {
    let leaks = &inquiry.leaks;
    let mut statements: Vec<_> = (leaks.iter().take(MOST_LEAKS))
        .map(|it| {
            let call = inquiry.call(it.seq);
            let approval = call.map(|it| format!(", {}", chain::approval(it)));
            let link = call.map_or(Link::event(it.seq), |it| Link::call(it.number));
            let text = format!("In {}:", link.text);
            Statement::linked(
                "",
                link.saying(text),
                it.text.clone() + &approval.unwrap_or_default(),
            )
        })
        .collect();
    if let more @ 1.. = leaks.len().saturating_sub(MOST_LEAKS) {
        let link = Link { to: "findings".into(), text: format!("{} more", thousands(more as u64)) };
        statements.push(Statement::linked("", link, ""));
    }
    if leaks.is_empty() {
        let coverage = &summary.record.gaps;
        let text =
            match [Topic::Files, Topic::Network, Topic::Findings].map(|it| coverage.absence(it)) {
                absences if absences.contains(&Absence::Withheld) => {
                    "cannot tell, as lines are withheld"
                }
                _ => "no secret or private file was traced to a host",
            };
        statements.push(Statement::new("", text));
        let hosts = Link { to: "hosts".into(), text: "The hosts that it contacted".into() };
        statements.extend((!summary.network.is_empty()).then(|| Statement::linked("", hosts, "")));
    }
    statements
}
