//! Tells a chain in one line, or step by step for `why`.

use std::collections::HashSet;
use std::io;

use agentlog_ledger::wording::thousands;
use agentlog_patterns::path::file_name;

use super::{Line, Screen, Tone, clock, excerpt, findings, first_few};
use crate::analysis::answer::{Call, Chain, Connection, Explanation, Prompt, Step};
use crate::present::timeline::{Peer, describe};
use crate::present::{bytes, shell_words};

/// The columns that a command keeps, however narrow the terminal.
const SHORTEST_COMMAND: usize = 24;
pub const DOUBT: &str = "or a program whose start is withheld";

/// `postinstall of tinypad < npm install < call 17 < approved by user`, in about `width` columns.
pub fn in_brief(chain: &Chain, width: usize) -> String {
    let script = chain.steps.first().and_then(|step| step.install_script.as_deref());
    let actor = chain.steps.iter().find(|step| step.install_script.is_none());
    // A call's own words say more than the name of the agent that carried it out.
    let actor = actor.filter(|step| chain.call.is_none() || step.role == "tool");
    let mut commands = Vec::from_iter(actor.map(typed));
    let mut tail = Vec::new();
    if let Some(call) = &chain.call {
        match commands.first() {
            None => commands.push(format!("{} {}", call.tool, call.summary)),
            Some(actual) if *actual == call.summary => {}
            // A command that is short enough to show whole need not have its part repeated.
            Some(actual)
                if call.summary.contains(actual) && call.summary.len() <= SHORTEST_COMMAND * 3 =>
            {
                commands = vec![call.summary.clone()];
            }
            Some(_) => commands.push(call.summary.clone()),
        }
        let doubt = if call.ambiguous { "probably " } else { "" };
        tail = vec![format!("{doubt}call {}", call.number), approval(call)];
    }
    let script = script.map(|script| excerpt(script, 60));
    let mut room = width.saturating_sub(script.iter().chain(&tail).map(|it| it.len() + 3).sum());
    let mut left = commands.len();
    let commands = commands.iter().map(|command| {
        // What really ran comes first, and is worth a second row.
        left -= 1;
        let least = if left > 0 { SHORTEST_COMMAND * 3 } else { SHORTEST_COMMAND };
        let share = room.saturating_sub(left * (SHORTEST_COMMAND + 3)).max(least);
        let text = excerpt(command, share);
        room = room.saturating_sub(text.chars().count() + 3);
        text
    });
    script.into_iter().chain(commands).chain(tail).collect::<Vec<_>>().join(" < ")
}

fn typed(step: &Step) -> String {
    match &step.wraps {
        Some(inner) if step.is_wrapper => inner.clone(),
        _ if step.is_chore => chore(step.argv.first().map_or("?", |it| file_name(it))),
        _ => command(&step.argv, step.real_name.as_deref()),
    }
}

pub fn chore(program: &str) -> String {
    format!("({program}, the agent's own)")
}

/// Arguments as a person would have typed them: `npm install`, for `node /usr/bin/npm install`.
pub fn command(argv: &[String], real_name: Option<&str>) -> String {
    if let (Some(real), [own, arguments @ ..]) = (real_name, argv) {
        let (real, own) = (shell_words([real]), shell_words([own]));
        return format!("{real} (calling itself {own}) {}", shell_words(arguments));
    }
    let name = |word: &'_ String| word.rsplit('/').next().unwrap_or(word).to_owned();
    let is_installed = |script: &str| script.starts_with('/') && script.contains("bin/");
    let skipped = usize::from(argv.get(1).is_some_and(|script| {
        let interpreter = name(&argv[0]);
        is_installed(script)
            && ["node", "python", "env"].iter().any(|it| interpreter.starts_with(it))
    }));
    let mut words = argv.iter().skip(skipped);
    let program = words.next().map(name);
    // The hooks that `run` gives an agent would fill its command line.
    let is_wiring = |word: &str| {
        word.contains('=') && word.contains("agentlog-hook ")
            || word.starts_with('{')
                && ["agentlog-hook ", "agentlog hook"].iter().any(|it| word.contains(it))
    };
    shell_words(
        program
            .into_iter()
            .chain(words.map(|it| if is_wiring(it) { "…".into() } else { it.clone() })),
    )
}

/// Who let a call run, in the agent's own account.
pub fn approval(call: &Call) -> String {
    let by = match call.approver.as_str() {
        "user" if call.basis == "inferred" => "by user (inferred)",
        "user" => "by user",
        "rule" => "by a rule",
        "mode" => "by the mode",
        "hook" => "by a hook",
        "automatic" => "automatically",
        _ => "",
    };
    match call.decision.as_str() {
        "refused" => format!("REFUSED {by}").trim_end().to_owned(),
        _ if by.is_empty() => "approver unknown".to_owned(),
        _ => format!("approved {by}"),
    }
}

/// Every link of a chain, from the program that acted back to the prompt.
pub fn in_full(chain: &Chain) -> Vec<Line> {
    let mut lines = Vec::new();
    let groups =
        chain.steps.chunk_by(|below, above| above.is_wrapper && below.wraps == above.wraps);
    let groups: Vec<_> = groups.collect();
    for (at, group) in groups.iter().enumerate() {
        let (step, above) = (&group[0], groups.get(at + 1).map(|it| &it[0]));
        let label = match at.checked_sub(1).and_then(|below| groups[below].last()) {
            None => "BY",
            Some(below) if below.process == step.process => "  was",
            Some(_) => "  under",
        };
        lines.push(Line::new(label, step_text(step, label == "  was") + &wrapping(group)));
        if step.doubtful && at == 0 {
            lines.push(Line::new("", DOUBT).toned(Tone::Caution));
        }
        if let Some(script) = &step.install_script
            && above.is_none_or(|above| above.install_script.is_none())
        {
            lines.push(Line::new("", format!("which is the {script}")).toned(Tone::Caution));
        }
    }
    let Some(call) = &chain.call else {
        lines.push(Line::new("CALL", "no reported tool call is tied to this").toned(Tone::Quiet));
        return lines;
    };
    let Call { seq, number, tool, id, .. } = call;
    let tie = match (&call.method, call.ambiguous) {
        (_, true) => ", one of several that fit".to_owned(),
        (Some(method), _) => format!(", tied by {method}"),
        (None, _) => String::new(),
    };
    let (time, summary) = (clock(call.time), excerpt(&call.summary, 2000));
    let text = format!("{time} #{seq}  {tool}: {summary}  (call {number}, id {id}{tie})");
    lines.push(Line::new("CALL", text));
    if call.by_subagent {
        let kind = call.subagent_type.as_ref().map(|it| format!(" of type {}", excerpt(it, 60)));
        lines.push(Line::new("", format!("a subagent{} made the call", kind.unwrap_or_default())));
    }
    lines.extend(authority(call, call.prompt.as_ref()));
    lines
}

/// Who allowed a call, and what had been asked.
pub fn authority(call: &Call, prompt: Option<&Prompt>) -> [Line; 2] {
    let evidence = match (call.basis.as_str(), call.decision_seq) {
        ("reported", Some(seq)) => format!(", as the agent reported in #{seq}"),
        ("inferred", _) if call.approver != "user" => " (inferred)".to_owned(),
        _ => String::new(),
    };
    let tone = if call.decision == "refused" { Tone::Alarm } else { Tone::Plain };
    let prompt = match prompt {
        Some(it) => Line::new(
            "PROMPT",
            format!("{} #{}  {}", clock(it.time), it.seq, excerpt(&it.text, 600)),
        ),
        None => Line::new("PROMPT", "none is in this record").toned(Tone::Quiet),
    };
    [Line::new("APPROVAL", approval(call) + &evidence).toned(tone), prompt]
}

/// The programs that an agent put around a command, with the event of each.
fn wrapping(group: &[Step]) -> String {
    let name = |step: &Step| {
        let called = step.real_name.as_ref().or(step.argv.first()).map_or("?", |it| file_name(it));
        format!("{} #{}", excerpt(called, SHORTEST_COMMAND), step.seq)
    };
    let names = first_few(group.iter().filter(|step| step.is_wrapper).map(name), 4);
    if names.is_empty() { names } else { format!(", wrapped in {names}") }
}

/// What a process was earlier is mostly a wrapper. `why SEQ` gives any step's whole command.
fn step_text(step: &Step, is_earlier: bool) -> String {
    let start = format!("{} #{}", clock(step.time), step.seq);
    let is_verbatim =
        step.role != "agent" && step.real_name.is_none() && !step.is_wrapper && !step.is_chore;
    let command = if is_verbatim { shell_words(&step.argv) } else { typed(step) };
    if is_earlier {
        return format!("{start}  {}", excerpt(&command, SHORTEST_COMMAND * 3));
    }
    let pid = step.pid.map(|pid| format!(", pid {pid}")).unwrap_or_default();
    format!("{start}  {}  (process {}{pid})", excerpt(&command, 600), step.process)
}

/// What an event was, with all that was later learnt of its connection.
pub fn event(explanation: &Explanation) -> String {
    let Explanation { kind, data, connection, times, .. } = explanation;
    let peer = connection.as_ref().map(|Connection { address, port, host, .. }| Peer {
        address: address.clone(),
        port: *port,
        host: host.clone(),
        ..Peer::default()
    });
    let mut data = data.clone();
    let mut notes = String::new();
    if let Some(connection) = connection {
        data["outcome"] = connection.outcome.as_str().into();
        if let (Some(sent), Some(received)) = (connection.bytes_sent, connection.bytes_received) {
            notes = format!(", {} sent and {} received in all", bytes(sent), bytes(received));
        }
    }
    if *times > 1 {
        notes += &format!(" (and {} more like it)", thousands(times - 1));
    }
    format!("{kind} {}{notes}", describe(&data, peer.as_ref()))
}

pub fn print(screen: &mut Screen, explanation: &Explanation) -> io::Result<()> {
    let Explanation { seq, time, chain, .. } = explanation;
    let time = time.strftime("%F %T UTC");
    screen.line(&Line::new("EVENT", format!("{time} #{seq}  {}", event(explanation))))?;
    if explanation.process.is_some() || chain.call.is_some() {
        screen.lines(&in_full(chain))?;
    }
    let mut explained = HashSet::new();
    for finding in &explanation.findings {
        screen.line(&findings::headline(finding))?;
        screen.lines(&findings::path(finding))?;
        if let Some(call) = finding
            .sent_by
            .as_ref()
            .filter(|it| Some(&it.id) != chain.call.as_ref().map(|it| &it.id))
        {
            let words = format!("{}: {}", call.tool, excerpt(&call.summary, 600));
            screen.line(&Line::new("SENT", format!("in call {}, {words}", call.number)))?;
            screen.lines(&authority(call, call.prompt.as_ref()))?;
        }
        if !finding.stands() || (finding.seq == *seq && explained.insert(&finding.rule)) {
            screen.line(&findings::meaning(finding))?;
        }
        // The line that says that the agent exited is the evidence for each survivor.
        if explanation.process.is_none() && finding.seq == *seq && finding.process.is_some() {
            screen.lines(&in_full(&finding.chain))?;
        }
    }
    Ok(())
}
