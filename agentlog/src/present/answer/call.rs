//! Tells one tool call in full, for `calls SESSION N`.

use agentlog_ledger::event::version::Missed;
use agentlog_ledger::wording::{count, thousands};

use super::{Line, Tone, chain, clock, excerpt, story};
use crate::analysis::answer::story::{Deed, Inside, Output, Program, Story};
use crate::analysis::answer::{Coverage, Prompt, Topic};

const MOST_FILES: usize = 30;

pub fn lines(
    story: &Story,
    (deed, prompt): (&Deed, Option<&Prompt>),
    inside: &Inside,
    coverage: &Coverage,
) -> Vec<Line> {
    let call = &deed.call;
    let mut lines = vec![
        Line::new(
            "CALL",
            format!("{} #{}  call {}, id {}", clock(call.time), call.seq, call.number, call.id),
        ),
        Line::new("", story::words(story, call)),
    ];
    lines.extend(chain::authority(call, prompt));
    lines.push(Line::new("TOOK", outcome(deed)));
    let programs = inside.programs.iter().map(|it| format!("#{} {}", it.seq, program(it)));
    let files = deed.files.iter().take(MOST_FILES).map(|it| story::file(story, it));
    let hosts = deed.hosts.iter().map(story::host);
    let none = |topic| coverage.none(topic);
    lines.extend(section("RAN", programs, inside.programs_run, none(Topic::Processes)));
    lines.extend(section("CHANGED", files, deed.files_changed, none(Topic::Files)));
    lines.extend(section("REACHED", hosts, 0, none(Topic::Network)));
    let findings = deed.findings.iter().map(|it| {
        format!("{} #{} {}", it.severity.name().to_uppercase(), it.seq, excerpt(&it.summary, 400))
    });
    let mut findings = section("FINDINGS", findings, 0, none(Topic::Findings));
    findings.iter_mut().zip(&deed.findings).for_each(|(line, it)| line.tone = it.severity.into());
    lines.extend(findings);
    lines
}

/// `0.4 s, and failed`.
pub fn outcome(deed: &Deed) -> String {
    match deed.seconds {
        _ if deed.call.decision == "refused" => "no time, as it was refused".into(),
        None => "its end is not in this record".into(),
        Some(seconds) => story::duration(seconds) + if deed.failed { ", and failed" } else { "" },
    }
}

/// Its command, and how it ended if that was not well.
pub fn program(Program { argv, real_name, exit_code, signal, .. }: &Program) -> String {
    let command = excerpt(&chain::command(argv, real_name.as_deref()), 200);
    match (exit_code, signal) {
        (_, Some(signal)) => format!("{command}  (killed by {signal})"),
        (Some(0), _) => command,
        (Some(code), _) => format!("{command}  (exit {code})"),
        (None, None) => format!("{command}  (not seen to end)"),
    }
}

/// What is known of the output, to stand above its text.
pub fn about_output(output: Option<&Output>) -> String {
    match output {
        None => "none is in this record".into(),
        Some(Output { cut: Some(Missed::Credential), .. }) => {
            "not kept, as the call opened a credential file".into()
        }
        Some(Output { cut: Some(why), .. }) => format!("only its start, as {}", why.explain()),
        Some(Output { text, .. }) if text.is_empty() => "empty".into(),
        Some(Output { text, .. }) => count(text.lines().count() as u64, "line"),
    }
}

fn section(
    label: &'static str,
    items: impl Iterator<Item = String>,
    total: u64,
    none: &str,
) -> Vec<Line> {
    let mut lines: Vec<_> = items.map(|text| Line::new("", text)).collect();
    if let more @ 1.. = total.saturating_sub(lines.len() as u64) {
        lines.push(Line::new("", format!("and {} more", thousands(more))));
    }
    if lines.is_empty() {
        lines.push(Line::new("", none).toned(Tone::Quiet));
    }
    lines[0].label = label;
    lines
}
