//! Tells findings: all of them, or those that matter most in the rows that there are.

use std::collections::{BTreeMap, HashSet};
use std::io;

use agentlog_ledger::wording::thousands;

use super::{Line, Screen, Tone, chain, clock, excerpt, first_few};
use crate::analysis::answer::{Absence, Coverage, Finding, Severity, Topic};

/// A summary is cut at this many columns. The longest DNS name fits with room to spare.
const LONGEST: usize = 400;

pub fn headline(finding: &Finding) -> Line {
    let Finding { time, seq, summary, severity, .. } = finding;
    let text = format!("{} #{seq}  {}", clock(*time), excerpt(summary, LONGEST));
    match severity {
        _ if !finding.stands() => Line::new(" MUTED", text).toned(Tone::Quiet),
        Severity::High => Line::new(" HIGH", text).toned(Tone::Alarm),
        Severity::Medium => Line::new(" MEDIUM", text).toned(Tone::Caution),
        Severity::Low => Line::new(" LOW", text),
    }
}

/// The way that its data went, if it is about data.
pub fn path(finding: &Finding) -> Option<Line> {
    let stations = stations(finding)?;
    Some(Line::new("PATH", Vec::from_iter(stations.iter().map(|it| excerpt(it, 120))).join(" -> ")))
}

/// The files, programs and hosts on that way. A pipe's number says nothing to a reader.
pub fn stations(finding: &Finding) -> Option<Vec<String>> {
    Some(finding.path.as_ref()?.iter().filter(|it| !it.starts_with("pipe:[")).cloned().collect())
}

/// The rule, and why it matters or why it was silenced.
pub fn meaning(finding: &Finding) -> Line {
    let Finding { rule, explanation, severity, .. } = finding;
    let technique =
        finding.technique.as_ref().map(|id| format!(" (ATT&CK {id})")).unwrap_or_default();
    let text = match &finding.silenced {
        Some(reason) => format!("{rule}, {}, silenced: {reason}", severity.name()),
        None => format!("{rule}{technique}: {explanation}"),
    };
    Line::new("", text).toned(Tone::Quiet)
}

/// The tally, or the word that a record without findings can support.
pub fn tally_within(findings: &[Finding], coverage: &Coverage) -> String {
    match (tally(findings), coverage.absence(Topic::Findings)) {
        (None, Absence::Withheld) => "cannot tell: lines that the rules need are withheld".into(),
        (None, _) => coverage.none(Topic::Findings).into(),
        (Some(tally), Absence::Withheld) => tally + "; others may rest on withheld lines",
        (Some(tally), _) => tally,
    }
}

/// `2 high, 1 low, 3 silenced`, or nothing if there are none.
pub fn tally(findings: &[Finding]) -> Option<String> {
    let standing = Severity::GRAVEST_FIRST.map(|severity| {
        let alike = findings.iter().filter(|it| it.stands() && it.severity == severity);
        (alike.count(), severity.name())
    });
    let silenced = (findings.iter().filter(|it| !it.stands()).count(), "silenced");
    let parts = standing.into_iter().chain([silenced]).filter(|(count, _)| *count > 0);
    let parts: Vec<_> =
        parts.map(|(count, word)| format!("{} {word}", thousands(count as u64))).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

/// Every finding with its cause. Each rule is explained once.
pub fn print(screen: &mut Screen, findings: &[Finding]) -> io::Result<()> {
    let mut explained = HashSet::new();
    let (standing, silenced): (Vec<_>, Vec<_>) = findings.iter().partition(|it| it.stands());
    for finding in standing.into_iter().chain(silenced) {
        screen.line(&headline(finding))?;
        screen.lines(&cause(finding, screen.text_width()))?;
        if !finding.stands() || explained.insert(&finding.rule) {
            screen.line(&meaning(finding))?;
        }
    }
    Ok(())
}

/// As many of the findings above `low` as fit in `rows`, and a line that counts the rest.
///
/// Findings with one cause are one entry. The first of each rule is chosen before the second of any,
/// so a flood of one kind hides no other.
pub fn gravest(screen: &Screen, findings: &[Finding], rows: usize) -> Vec<Line> {
    let (mut rules, mut incidents) = (HashSet::new(), HashSet::new());
    let mut ranked: Vec<_> = (findings.iter().enumerate())
        .filter(|(_, it)| it.stands() && it.severity > Severity::Low)
        .map(|(at, it)| {
            (!rules.insert((&it.rule, it.severity)), !incidents.insert(it.incident), at)
        })
        .collect();
    ranked
        .sort_unstable_by_key(|&(is_repeat, is_known, at)| (is_repeat, is_repeat && is_known, at));

    let mut chosen = Vec::new();
    let mut lines = tell(findings, &chosen, screen.text_width());
    for (is_repeat, _, at) in ranked {
        let mut more = chosen.clone();
        more.push(at);
        let lead = |at: usize| findings.iter().position(|it| it.incident == findings[at].incident);
        more.sort_unstable_by_key(|at| (lead(*at), *at));
        let longer = tell(findings, &more, screen.text_width());
        // No kind of high finding is left out to save a row.
        let is_vital = !is_repeat && findings[at].severity == Severity::High;
        if screen.height(&longer) > rows && !is_vital && !chosen.is_empty() {
            break;
        }
        (chosen, lines) = (more, longer);
    }
    lines
}

fn tell(findings: &[Finding], chosen: &[usize], width: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    let mut last = None;
    for finding in chosen.iter().map(|at| &findings[*at]) {
        let mut headline = headline(finding);
        let is_repeat = last.replace(finding.incident) == Some(finding.incident);
        if is_repeat {
            headline.text += " (same cause)";
        }
        lines.push(headline);
        lines.extend(cause(finding, width).filter(|_| !is_repeat));
    }
    let mut rest = BTreeMap::<_, u64>::new();
    for (_, it) in findings.iter().enumerate().filter(|(at, _)| !chosen.contains(at)) {
        *rest.entry((!it.stands(), std::cmp::Reverse(it.severity), &it.rule)).or_default() += 1;
    }
    let rest = rest.into_iter().map(|((is_silenced, severity, rule), count)| {
        let state = if is_silenced { "silenced" } else { severity.0.name() };
        format!("{} {rule} ({state})", thousands(count))
    });
    let rest = first_few(rest, 3);
    if !rest.is_empty() {
        let label = if chosen.is_empty() { "" } else { " also" };
        lines.push(Line::new(label, rest).toned(Tone::Quiet));
    }
    lines
}

/// Its chain in about `width` columns, and the call that sent its data if that was another.
pub fn cause_in_brief(finding: &Finding, width: usize) -> String {
    let sending = finding.sent_by.as_ref();
    let sending =
        sending.map(|it| format!("; sent in call {} < {}", it.number, chain::approval(it)));
    chain::in_brief(&finding.chain, width) + &sending.unwrap_or_default()
}

fn cause(finding: &Finding, width: usize) -> Option<Line> {
    let text = cause_in_brief(finding, width - 2);
    (!text.is_empty()).then(|| Line::new("", format!("< {text}")))
}
