//! Puts the summary into words, trust first.

use std::io;

use agentlog_ledger::Verdict;
use agentlog_ledger::wording::{count, thousands};

use super::{Line, Screen, Tone, clock, excerpt, findings, first_few, with_tilde};
use crate::analysis::answer::summary::{Count, Destination, Record, Widening};
use crate::analysis::answer::{Absence, Gap, Severity, Summary, Topic};
use crate::present::bytes;

/// One screen, with a row left for the prompt.
const ROWS: usize = 23;
const FEWEST_FINDING_ROWS: usize = 8;

pub fn print(screen: &mut Screen, summary: &Summary) -> io::Result<()> {
    let above = [vec![heading(summary)], trust(summary), granted(summary)].concat();
    let tally = findings::tally_within(&summary.findings, &summary.record.gaps);
    let gravest = summary.findings.iter().find(|it| it.stands()).map(|it| it.severity);
    let tally = Line::new("FINDINGS", tally).toned(gravest.map_or(Tone::Plain, Tone::from));
    let below = [effects(summary), next(summary)].concat();
    let used = screen.height(above.iter().chain([&tally]).chain(&below));
    let rows = ROWS.saturating_sub(used).max(FEWEST_FINDING_ROWS);
    let findings = findings::gravest(screen, &summary.findings, rows);
    screen.lines(above.iter().chain([&tally]).chain(&findings).chain(&below))
}

pub fn heading(Summary { session, record, .. }: &Summary) -> Line {
    let account = session.user.as_ref().zip(session.host.as_ref());
    let period = session.started.map(|started| {
        let is_same_day =
            |ended: jiff::Timestamp| ended.as_second() / 86_400 == started.as_second() / 86_400;
        let ended = match (session.ended, record.verdict) {
            (_, Verdict::Live) => "now".into(),
            (Some(it), Verdict::Complete) => {
                it.strftime(if is_same_day(it) { "%R" } else { "%F %R" }).to_string()
            }
            _ => "?".into(),
        };
        format!("{}-{ended} UTC", started.strftime("%F %R"))
    });
    let status = match (session.exit_code, &session.signal) {
        (_, Some(signal)) => Some(format!("killed by {signal}")),
        (Some(code), _) => Some(format!("exit {code}")),
        (None, None) => (record.verdict == Verdict::Live).then(|| "running".to_owned()),
    };
    let parts = [
        Some(format!("{:.8}", session.id)),
        session.name.clone(),
        session.agent.clone(),
        account.map(|(user, host)| format!("{user}@{host}")),
        session.cwd.as_ref().map(|cwd| with_tilde(cwd, session.home.as_deref())),
        period,
        status,
    ];
    let parts: Vec<_> = parts.iter().flatten().map(|part| excerpt(part, 60)).collect();
    Line::new("SESSION", parts.join("  "))
}

/// The verdict, and all that limits it.
pub fn trust(summary: &Summary) -> Vec<Line> {
    let Summary { record, calls, .. } = summary;
    let mut text = verdict(record) + if record.anchored { ", anchored" } else { ", not anchored" };
    if let commands @ 1.. = calls.iter().map(|it| it.commands).sum::<u64>() {
        let matched = calls.iter().map(|it| it.matched).sum::<u64>();
        text += &format!("; {matched}/{commands} commands matched to processes");
    }
    let tone = match record.verdict.exit_code() {
        1 => Tone::Alarm,
        _ if record.gaps.is_whole() => Tone::Plain,
        _ => Tone::Caution,
    };
    let mut limits = Vec::new();
    if record.verdict != Verdict::Complete {
        limits.push(record.detail.clone());
    }
    // The line above has the verdict and the losses, and `UNSEEN` what lies outside the record.
    let is_untold = |gap: &&Gap| {
        matches!(
            gap,
            Gap::Empty | Gap::Withheld { .. } | Gap::UnknownPast | Gap::MissingProbes { .. }
        )
    };
    limits.extend(
        record.gaps.gaps().iter().filter(is_untold).map(|gap| excerpt(&gap.to_string(), 200)),
    );
    // What follows a semicolon is advice for whoever starts the next recording.
    let warnings = record.warnings.iter().filter_map(|it| it.message.split("; ").next());
    limits.extend(warnings.map(|warning| excerpt(warning, 200)));
    let limits = limits.iter().map(|limit| Line::new("", limit).toned(Tone::Caution));
    [Line::new("RECORD", text).toned(tone)].into_iter().chain(limits).collect()
}

/// `complete, signed by box+4f1c, 0 lost`.
pub(super) fn verdict(record: &Record) -> String {
    let signer = record
        .signer
        .as_ref()
        .map_or("no trusted signature".into(), |it| format!("signed by {it}"));
    format!("{}, {signer}, {} lost", record.verdict, thousands(record.total_lost()))
}

pub fn granted(Summary { granted, calls, record, .. }: &Summary) -> Vec<Line> {
    let rules = [
        (granted.policy_rules, "policy rule"),
        (granted.allow_rules, "allow rule"),
        (granted.deny_rules, "deny rule"),
    ];
    let rules = rules
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun));
    let mut text = first_few(granted.modes.iter().map(|mode| excerpt(mode, 40)).chain(rules), 6);
    match (text.is_empty(), record.gaps.absence(Topic::Grants)) {
        (true, Absence::Withheld) => text = "withheld".into(),
        (false, Absence::Withheld) => text += "; more is withheld",
        (true, _) if record.verdict.is_damaged() => {
            text = "unknown, as the record is damaged".into()
        }
        (true, _) => text = "all that the user can do; no policy or mode was reported".into(),
        (false, _) => {}
    }
    let widening = |Widening { time, scope, previous, .. }: &Widening| {
        let before = previous.as_ref().map(|mode| format!("{mode} -> ")).unwrap_or_default();
        format!("{} {}", clock(*time), excerpt(&(before + scope), 50))
    };
    // A new mode says more than any one rule.
    let (modes, rules): (Vec<_>, Vec<_>) =
        granted.widenings.iter().partition(|it| it.kind == "mode");
    let widenings = first_few(modes.into_iter().chain(rules).map(widening), 2);
    match granted.widenings.len() {
        0 => {}
        1 => text += &format!("; widened once ({widenings})"),
        times => text += &format!("; widened {times} times ({widenings})"),
    }
    let mut lines = vec![Line::new("GRANTED", text)];
    if let total @ 1.. = calls.iter().map(|it| it.calls).sum() {
        let kinds = calls.iter().map(|it| {
            let basis = it.basis.as_ref().map(|basis| format!(" ({basis})")).unwrap_or_default();
            format!("{} {}{basis}", thousands(it.calls), it.approver)
        });
        lines.push(Line::new(
            "",
            format!("{}: {}", count(total, "call"), first_few(kinds, usize::MAX)),
        ));
    }
    lines
}

/// The lines from SECRETS to UNSEEN.
pub fn effects(summary: &Summary) -> Vec<Line> {
    let folded = match summary.folded.iter().map(|area| area.count).sum() {
        0 => none(summary, Topic::Files).to_owned(),
        total => {
            format!("{}: {}", count(total, "file event"), shares(&summary.folded, 3, str::to_owned))
        }
    };
    let rest = vec![ran(summary), Line::new("FOLDED", folded), unseen(summary)];
    [secrets(summary), vec![network(summary)], changed(summary), rest].concat()
}

fn secrets(summary: &Summary) -> Vec<Line> {
    let Summary { secrets, session, .. } = summary;
    let short = |path| excerpt(&with_tilde(path, session.home.as_deref()), 60);
    let mut parts = Vec::new();
    if !secrets.expected.is_empty() {
        let files =
            secrets.expected.iter().map(|it| format!("{}: {}", it.program, short(&it.path)));
        parts.push(format!("{} as expected ({})", secrets.expected.len(), first_few(files, 2)));
    }
    if !secrets.environment.is_empty() {
        parts.push(format!("{} in the environment", secrets.environment.len()));
    }
    if secrets.unexpected.is_empty() {
        let lead = format!("to rotate: {}", none(summary, Topic::Files));
        return vec![Line::new("SECRETS", [vec![lead], parts].concat().join("; "))];
    }
    let files = first_few(secrets.unexpected.iter().map(|it| short(&it.path)), 6);
    parts.insert(0, format!("rotate {files}"));
    vec![Line::new("SECRETS", parts.join("; ")).toned(Tone::Alarm)]
}

fn network(summary: &Summary) -> Line {
    let destination = |it: &Destination| match it.bytes_sent {
        _ if !it.reached => format!("{} (not reached)", excerpt(&it.name, 60)),
        Some(sent @ 1..) => format!("{} ({} sent)", excerpt(&it.name, 60), bytes(sent)),
        _ => excerpt(&it.name, 60),
    };
    let text = match summary.network.len() as u64 {
        0 => none(summary, Topic::Network).to_owned(),
        total => format!(
            "{}: {}",
            count(total, "destination"),
            first_few(summary.network.iter().map(destination), 3)
        ),
    };
    Line::new("NETWORK", qualified(text, summary, Topic::Network))
}

fn changed(summary: &Summary) -> Vec<Line> {
    let Summary { changed, session, .. } = summary;
    let inside = [
        (changed.edited, "edited"),
        (changed.created, "created"),
        (changed.moved, "moved"),
        (changed.deleted, "deleted"),
    ];
    let inside = inside.iter().filter(|(files, _)| *files > 0);
    let inside = first_few(inside.map(|(files, how)| format!("{} {how}", thousands(*files))), 4);
    let inside = if inside.is_empty() { none(summary, Topic::Files) } else { &inside };
    let outside = match (changed.outside, changed.outside_in_scratch) {
        (0, 0) => none(summary, Topic::Files).to_owned(),
        (0, scratch) => format!("only {}", count(scratch, "cached or temporary file")),
        (files, 0) => count(files, "file"),
        (files, scratch) => {
            format!("{}, and {} cached or temporary", count(files, "file"), thousands(scratch))
        }
    };
    let mut lines = vec![Line::new(
        "CHANGED",
        qualified(format!("workspace: {inside}; outside: {outside}"), summary, Topic::Files),
    )];
    if let total @ 1.. = changed.deleted_from.iter().map(|folder| folder.count).sum() {
        let short = |path: &str| excerpt(&with_tilde(path, session.home.as_deref()), 40);
        let folders = shares(&changed.deleted_from, 4, short);
        lines.push(
            Line::new("DELETED", format!("{}: {folders}", count(total, "file")))
                .toned(Tone::Caution),
        );
    }
    lines
}

fn ran(summary: &Summary) -> Line {
    let Summary { ran, record, .. } = summary;
    let mut parts = vec![count(ran.processes, "process")];
    let is_running = ran.not_ended > 0 && record.verdict != Verdict::Complete;
    if is_running {
        let state =
            if record.verdict == Verdict::Live { "STILL RUNNING" } else { "not seen to end" };
        parts.push(format!("{} {state}", thousands(ran.not_ended)));
    } else if record.verdict == Verdict::Complete
        && record.gaps.absence(Topic::Processes) != Absence::Withheld
    {
        parts.push("all ended".into());
    }
    if ran.containers > 0 {
        parts.push(count(ran.containers, "container"));
    }
    if ran.install_scripts > 0 {
        parts.push(count(ran.install_scripts, "install script"));
    }
    parts.push(match (ran.privilege_gains, record.gaps.absence(Topic::Privileges)) {
        (0, Absence::Proven) => "no privilege gained".into(),
        (0, Absence::NotSeen) => "no privilege gain seen".into(),
        (0, Absence::Withheld) => "privileges withheld".into(),
        (gains, _) => count(gains, "privilege gain"),
    });
    Line::new("RAN", qualified(parts.join(", "), summary, Topic::Processes)).toned(if is_running {
        Tone::Caution
    } else {
        Tone::Plain
    })
}

fn unseen(Summary { ran, record, .. }: &Summary) -> Line {
    let outside = record.gaps.gaps().iter().filter_map(|gap| match gap {
        Gap::HandedOff { services, .. } => Some(format!("what {} did on request{}", services.join(", "), gap.about_engines())),
        Gap::HiddenLookups => Some("names that systemd-resolved looked up".into()),
        Gap::NoToolCalls => Some("tool calls and approvals, which no agent reported (use `run --agent`, or `agentlog hook generic`)".into()),
        _ => None,
    });
    let mut parts: Vec<_> = outside.collect();
    if ran.uring_requests > 0 {
        parts.push(count(ran.uring_requests, "io_uring request"));
    }
    parts.push("the content of traffic; reads of inherited environment variables".into());
    Line::new("UNSEEN", parts.join("; "))
}

fn next(summary: &Summary) -> Vec<Line> {
    let id = format!("{:.8}", summary.session.id);
    let gravest = summary.findings.iter().find(|it| it.stands() && it.severity > Severity::Low);
    let first = gravest.map_or_else(|| format!("tree {id}"), |it| format!("why {id} {}", it.seq));
    let others = [
        (!summary.findings.is_empty(), "findings"),
        (!summary.secrets.unexpected.is_empty(), "query rotate"),
        (!summary.changed.deleted_from.is_empty(), "query restore"),
        (!summary.network.is_empty(), "query egress"),
        (true, "query folded"),
    ];
    let others = others.into_iter().filter_map(|(has_rows, command)| has_rows.then_some(command));
    let others = others.collect::<Vec<_>>().join(", ");
    vec![Line::new("NEXT", format!("agentlog {first}  (or {others})"))]
}

/// `a 5, b 3, the rest 2`: the largest parts, and a remainder that makes them add up.
fn shares(parts: &[Count], most: usize, name: impl Fn(&str) -> String) -> String {
    let (named, rest) = parts.split_at(if parts.len() > most + 1 { most } else { parts.len() });
    let named = named.iter().map(|part| format!("{} {}", name(&part.name), thousands(part.count)));
    let remainder = thousands(rest.iter().map(|part| part.count).sum());
    let rest = (!rest.is_empty()).then(|| format!("the rest {remainder}"));
    first_few(named.chain(rest), usize::MAX)
}

fn none(summary: &Summary, topic: Topic) -> &'static str {
    summary.record.gaps.none(topic)
}

/// What is shown of a topic must not pass for all of it.
fn qualified(text: String, summary: &Summary, topic: Topic) -> String {
    let is_partial = summary.record.gaps.absence(topic) == Absence::Withheld;
    if is_partial && !text.contains("withheld") { text + "; more is withheld" } else { text }
}
