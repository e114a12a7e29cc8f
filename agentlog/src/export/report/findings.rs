//! The report's findings, each with its chain.

use std::collections::HashMap;

use super::budget::{self, clip};
use super::{Clock, Place, Statement};
use crate::analysis::answer::{Finding, Severity, Summary};
use crate::present::answer::{chain, findings};

/// So that a flood from one rule cannot crowd out another's finding.
const MOST_OF_A_KIND: usize = 15;
/// The longest chain that is shown whole.
const MOST_LINKS: usize = 14;

pub struct Findings {
    pub tally: Option<String>,
    pub cards: Vec<Card>,
    pub left_out: usize,
}

pub struct Card {
    /// The severity, or `silenced`.
    pub level: &'static str,
    pub place: Place,
    pub summary: String,
    pub cause: String,
    pub meaning: String,
    pub chain: Vec<Statement>,
    pub is_open: bool,
}

impl Findings {
    pub fn of(summary: &Summary, clock: Clock) -> Self {
        let (mut budget, mut seen) = (budget::FINDINGS, HashMap::new());
        let (standing, silenced): (Vec<_>, _) = summary.findings.iter().partition(|it| it.stands());
        let few = standing.into_iter().chain(silenced).filter(|finding| {
            let alike = seen.entry((&finding.rule, level(finding))).or_insert(0);
            *alike += 1;
            *alike <= MOST_OF_A_KIND
        });
        let fits = |card: &Card| {
            let links = card.chain.iter().flat_map(|link| [&link.label, &link.text]);
            budget.spend_on(links.chain([&card.summary, &card.cause, &card.meaning]))
        };
        let mut cards: Vec<_> = few.map(|finding| Card::of(finding, clock)).filter(fits).collect();
        if let Some(first) = cards.first_mut().filter(|it| it.level == Severity::High.name()) {
            first.is_open = true;
        }
        let left_out = summary.findings.len() - cards.len();
        Self { tally: findings::tally(&summary.findings), cards, left_out }
    }
}

impl Card {
    fn of(finding: &Finding, clock: Clock) -> Self {
        let has_cause = !finding.chain.steps.is_empty() || finding.chain.call.is_some();
        let links = if has_cause { chain::in_full(&finding.chain) } else { Vec::new() };
        let mut links: Vec<_> = links.into_iter().map(Statement::from).collect();
        if let hidden @ 2.. = links.len().saturating_sub(MOST_LINKS) {
            let gap =
                Statement::new("", format!("{hidden} more steps, which `agentlog why` gives"));
            links.splice(MOST_LINKS / 2..MOST_LINKS / 2 + hidden, [gap]);
        }
        if finding.evidence.len() > 1 {
            let seqs: Vec<_> = finding.evidence.iter().map(|seq| format!("#{seq}")).collect();
            links.push(Statement::new("evidence", clip(&seqs.join(", "), 300)));
        }
        Self {
            level: level(finding),
            place: clock.place(finding.seq, finding.time),
            summary: clip(&finding.summary, 600),
            cause: clip(&chain::in_brief(&finding.chain, 160), 600),
            meaning: clip(&findings::meaning(finding).text, 1000),
            chain: links,
            is_open: false,
        }
    }
}

fn level(finding: &Finding) -> &'static str {
    if finding.stands() { finding.severity.name() } else { "silenced" }
}
