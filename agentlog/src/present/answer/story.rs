//! Lays a session's story out in rows, for `calls` and `watch`.

use agentlog_ledger::wording::{count, thousands};
use agentlog_patterns::path::below;
use unicode_width::UnicodeWidthStr;

use super::screen::wrap;
use super::{Line, Tone, clock, excerpt, with_tilde};
use crate::analysis::answer::story::{Deed, File, Flag, Host, Story};
use crate::analysis::answer::{Call, Prompt, Severity};
use crate::present::bytes;

/// What a call did stands under its command.
pub const INDENT: &str = "               ";
const MOST_PROMPT_ROWS: usize = 3;
const MOST_FINDINGS: usize = 5;
/// The columns of who allowed a call, and of how long it took.
const RIGHT: usize = 21;

/// No row is wider than `width`, if that is 60 or more.
pub fn rows(story: &Story, width: usize) -> Vec<Line> {
    let width = width.max(60);
    let mut rows = Vec::new();
    for turn in &story.turns {
        rows.extend((!rows.is_empty()).then(|| Line::new("", "")));
        rows.extend(turn.prompt.iter().flat_map(|it| prompt(it, width)));
        for deed in &turn.deeds {
            rows.push(headline(story, deed, width));
            let room = width - INDENT.len();
            let files = deed.files.iter().map(|it| file(story, it));
            let verb = if deed.hosts.iter().any(|it| it.reached) { "reached " } else { "tried " };
            let effects = [
                listed("", files, deed.files_changed, room),
                listed(verb, deed.hosts.iter().map(host), deed.hosts.len() as u64, room),
            ];
            let quiet = |text| Line::new("", format!("{INDENT}{text}")).toned(Tone::Quiet);
            rows.extend(effects.into_iter().flatten().map(quiet));
            rows.extend(flags(&deed.findings, width));
        }
    }
    let outside = flags(&story.outside, width);
    if !outside.is_empty() && !rows.is_empty() {
        rows.extend([Line::new("", ""), Line::new("", "Outside any call")]);
    }
    rows.extend(outside);
    rows
}

fn prompt(Prompt { time, text, .. }: &Prompt, width: usize) -> Vec<Line> {
    let room = width - INDENT.len();
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    // A row may end early, at a space.
    let text = excerpt(&text, room * MOST_PROMPT_ROWS - 30);
    let mut lead = format!("{}    >  ", clock(*time));
    let row = |text| Line::new("", std::mem::replace(&mut lead, INDENT.into()) + text);
    wrap(&text, room).into_iter().map(row).map(|it| it.toned(Tone::Strong)).collect()
}

fn headline(story: &Story, deed: &Deed, width: usize) -> Line {
    let Call { time, number, decision, .. } = &deed.call;
    let room = width - INDENT.len() - RIGHT;
    let words = excerpt(&words(story, &deed.call), room);
    let padding = room.saturating_sub(words.width());
    let (allowed, lasted) = (allowed_by(&deed.call), lasted(deed));
    let text =
        format!("{} {number:>4}  {words}{:padding$}  {allowed:<10}{lasted:>9}", clock(*time), "");
    Line::new("", text.trim_end()).toned(if decision == "refused" {
        Tone::Caution
    } else {
        Tone::Plain
    })
}

/// `Edit: src/app.py`.
pub fn words(story: &Story, Call { tool, summary, by_subagent, .. }: &Call) -> String {
    let by = if *by_subagent { "subagent's " } else { "" };
    if summary == tool {
        format!("{by}{tool}")
    } else {
        format!("{by}{tool}: {}", short(story, summary))
    }
}

/// One word. A question mark means that it is inferred.
fn allowed_by(Call { decision, approver, basis, .. }: &Call) -> String {
    match approver.as_str() {
        _ if decision == "refused" => "REFUSED".into(),
        "user" if basis == "inferred" => "user?".into(),
        approver => excerpt(approver, 10),
    }
}

/// `0.4 s`, `12 min`, or `failed`.
pub fn lasted(deed: &Deed) -> String {
    match deed.seconds {
        _ if deed.call.decision == "refused" => String::new(),
        None => "no end".into(),
        Some(seconds) => format!("{}{}", if deed.failed { "✗ " } else { "" }, duration(seconds)),
    }
}

pub fn duration(seconds: f64) -> String {
    match seconds.max(0.0) {
        seconds @ ..9.95 => format!("{seconds:.1} s"),
        seconds @ ..120.0 => format!("{seconds:.0} s"),
        seconds => format!("{:.0} min", seconds / 60.0),
    }
}

/// A path from the workspace, or else from the home.
pub fn short(story: &Story, path: &str) -> String {
    let inside = story.workspace.as_ref().and_then(|it| below(path, it)?.strip_prefix('/'));
    inside.map_or_else(|| with_tilde(path, story.home.as_deref()), str::to_owned)
}

pub fn file(story: &Story, File { path, change, .. }: &File) -> String {
    format!("{change} {}", short(story, path))
}

pub fn host(Host { name, bytes_sent, reached, .. }: &Host) -> String {
    match bytes_sent {
        _ if !reached => format!("{name} (not reached)"),
        Some(sent @ 1..) => format!("{name} ({} sent)", bytes(*sent)),
        _ => name.clone(),
    }
}

/// As many of `total` items as fit in one row, and a count of the rest.
fn listed(
    lead: &str,
    mut items: impl Iterator<Item = String>,
    total: u64,
    room: usize,
) -> Option<String> {
    let rest = |shown| match total.saturating_sub(shown) {
        0 => String::new(),
        more => format!(" and {} more", thousands(more)),
    };
    let (mut text, mut shown) =
        (excerpt(&format!("{lead}{}", items.next()?), room - rest(1).len()), 1);
    for item in items {
        let longer = format!("{text}, {}", excerpt(&item, room));
        if longer.width() + rest(shown + 1).len() > room {
            break;
        }
        (text, shown) = (longer, shown + 1);
    }
    Some(text + &rest(shown))
}

/// Those above `low`.
fn flags(findings: &[Flag], width: usize) -> Vec<Line> {
    let mut findings = findings.iter().filter(|it| it.severity > Severity::Low);
    let mut rows = Vec::new();
    for Flag { seq, severity, summary, .. } in findings.by_ref().take(MOST_FINDINGS) {
        let text = format!("#{seq} {}", excerpt(summary, 300));
        let mut label = severity.name().to_uppercase();
        for row in wrap(&text, width - INDENT.len()) {
            let row = format!("{:>13}  {row}", std::mem::take(&mut label));
            rows.push(Line::new("", row).toned((*severity).into()));
        }
    }
    let more = Some(findings.count()).filter(|more| *more > 0);
    rows.extend(
        more.map(|more| {
            Line::new("", format!("{INDENT}and {}", count(more as u64, "more finding")))
        }),
    );
    rows
}
