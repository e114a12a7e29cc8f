//! The report's findings, each with the path of its data, its evidence and its chain.

use std::collections::HashMap;

use agentlog_patterns::path::file_name;

use super::budget::{self, clip};
use super::inquiry::{Inquiry, MOST_EVIDENCE};
use super::parts::{Clock, Link, Place, Statement};
use crate::analysis::answer::{Finding, Severity, Summary};
use crate::present::answer::{chain, findings};

/// So that a flood from one rule cannot crowd out another's finding.
const MOST_OF_A_KIND: usize = 15;
/// The longest chain that is shown whole.
const MOST_LINKS: usize = 14;

pub struct Findings {
    pub cards: Vec<Card>,
    pub left_out: usize,
}

pub struct Card {
    pub id: String,
    /// The severity, or `silenced`.
    pub level: &'static str,
    pub place: Place,
    pub summary: String,
    pub cause: String,
    pub meaning: String,
    pub drawing: Option<Drawing>,
    pub account: Vec<Statement>,
    pub chain: Vec<Statement>,
    pub is_open: bool,
}

/// Boxes with arrows between them.
pub struct Drawing {
    pub boxes: Vec<String>,
    pub caption: &'static str,
    /// Otherwise the arrows are dashed.
    pub is_certain: bool,
}

impl Findings {
    pub fn of(summary: &Summary, inquiry: &Inquiry, clock: Clock) -> Self {
        let (mut budget, mut seen) = (budget::FINDINGS, HashMap::new());
        let (standing, silenced): (Vec<_>, _) = summary.findings.iter().partition(|it| it.stands());
        let few = standing.into_iter().chain(silenced).filter(|finding| {
            let alike = seen.entry((&finding.rule, level(finding))).or_insert(0);
            *alike += 1;
            *alike <= MOST_OF_A_KIND
        });
        let fits = |card: &Card| {
            let links = card.chain.iter().chain(&card.account).flat_map(Statement::texts);
            let links = links.chain(card.drawing.iter().flat_map(|it| &it.boxes));
            budget.spend_on(links.chain([&card.summary, &card.cause, &card.meaning]))
        };
        let mut cards: Vec<_> =
            few.map(|finding| Card::of(finding, inquiry, clock)).filter(fits).collect();
        if let Some(first) = cards.first_mut().filter(|it| it.level == Severity::High.name()) {
            first.is_open = true;
        }
        let left_out = summary.findings.len() - cards.len();
        Self { cards, left_out }
    }
}

impl Card {
    fn of(finding: &Finding, inquiry: &Inquiry, clock: Clock) -> Self {
        // The account tells the call, its approval and its prompt.
        let links = chain::in_full(&finding.chain).into_iter().take_while(|it| it.label != "CALL");
        let mut links: Vec<_> = links.map(Statement::from).collect();
        if let hidden @ 2.. = links.len().saturating_sub(MOST_LINKS) {
            let gap =
                Statement::new("", format!("{hidden} more steps, which `agentlog why` gives"));
            links.splice(MOST_LINKS / 2..MOST_LINKS / 2 + hidden, [gap]);
        }
        let evidence = finding.evidence.iter().take(MOST_EVIDENCE).map(|seq| inquiry.event(*seq));
        let more = finding.evidence.len().checked_sub(MOST_EVIDENCE).filter(|more| *more > 0);
        let more = more.map(|more| Statement::new("", format!("and {more} more")));
        let evidence = Statement::list("Evidence", evidence.chain(more));
        Self {
            id: Link::finding(finding.seq, &finding.rule).to,
            drawing: Drawing::of(finding),
            account: [inquiry.account(finding), evidence].concat(),
            level: level(finding),
            place: clock.place(finding.seq, finding.time),
            summary: clip(&finding.summary, 600),
            cause: clip(&findings::cause_in_brief(finding, 160), 600),
            meaning: clip(&findings::meaning(finding).text, 1000),
            chain: links,
            is_open: false,
        }
    }
}

impl Drawing {
    fn of(finding: &Finding) -> Option<Self> {
        let (boxes, caption) = match (findings::stations(finding), finding.certainty.as_deref()) {
            (Some(path), Some("seen")) => {
                (path, "The path of the data, which was seen to take it.")
            }
            (Some(path), _) => (
                path,
                "A path that the data could have taken. The record has each step, and not the bytes.",
            ),
            (None, _) if finding.severity == Severity::High => {
                (act(finding), "The way from the cause to the effect.")
            }
            (None, _) => return None,
        };
        let is_certain = finding.path.is_none() || finding.certainty.as_deref() == Some("seen");
        let boxes: Vec<_> = boxes.iter().map(|it| clip(it, 160)).collect();
        (boxes.len() > 1).then_some(Self { boxes, caption, is_certain })
    }
}

/// For a finding that follows no data: its call, its program, and what that acted on.
fn act(Finding { chain, subject, .. }: &Finding) -> Vec<String> {
    let call = chain.call.as_ref().map(|it| format!("call {}", it.number));
    let program = chain.steps.first().map(|step| {
        let name = step.real_name.as_ref().or(step.argv.first()).map_or("?", |it| file_name(it));
        step.install_script.clone().unwrap_or(name.into())
    });
    [call, program, subject.clone()].into_iter().flatten().collect()
}

fn level(finding: &Finding) -> &'static str {
    if finding.stands() { finding.severity.name() } else { "silenced" }
}
