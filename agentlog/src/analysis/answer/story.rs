//! A session as people think of it: what was asked, the calls that followed, and what each did.

use std::collections::HashMap;

use agentlog_ledger::event::version::Missed;
use agentlog_ledger::store::Session;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::chain::Prompt;
use super::{Call, Finding, Severity, passages};
use crate::analysis::Database;

#[derive(Default)]
pub struct Story {
    pub home: Option<String>,
    pub workspace: Option<String>,
    pub turns: Vec<Turn>,
    /// The findings that no call is behind.
    pub outside: Vec<Flag>,
}

/// A prompt, and the calls that followed it.
pub struct Turn {
    pub prompt: Option<Prompt>,
    pub deeds: Vec<Deed>,
}

/// A tool call with its effects.
#[derive(Serialize, Deserialize)]
pub struct Deed {
    pub session: String,
    #[serde(flatten)]
    pub call: Call,
    pub agent: Option<String>,
    pub prompt_seq: Option<u64>,
    pub failed: bool,
    /// Absent if its end was not reported.
    pub seconds: Option<f64>,
    pub files_changed: u64,
    /// The first thousand of those.
    pub files: Vec<File>,
    pub hosts: Vec<Host>,
    #[serde(default)]
    pub findings: Vec<Flag>,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub seq: u64,
    pub path: String,
    pub change: String,
    pub in_workspace: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Host {
    pub seq: u64,
    pub name: String,
    pub bytes_sent: Option<u64>,
    pub reached: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Flag {
    pub seq: u64,
    pub rule: String,
    pub severity: Severity,
    pub summary: String,
}

impl Story {
    /// Silenced findings are left out.
    pub fn of(database: &Database, findings: &[Finding]) -> Result<Self> {
        let intro = database.sessions().first().context("there is no session")?.session.intro();
        let prompts: Vec<Prompt> = database.all(sql!("answer/story/prompts"), ())?;
        let mut deeds: Vec<Deed> = database.all(sql!("answer/story/calls"), ())?;
        let places: HashMap<_, _> =
            deeds.iter().enumerate().map(|(at, it)| (it.call.id.clone(), at)).collect();
        let mut outside = Vec::new();
        for finding in findings.iter().filter(|it| it.stands()) {
            let Finding { seq, rule, severity, summary, tool_call, .. } = finding;
            let flag = Flag {
                seq: *seq,
                rule: rule.clone(),
                severity: *severity,
                summary: summary.clone(),
            };
            let place = |id: &Option<String>| places.get(id.as_ref()?).copied();
            if let Some(at) = finding.later_sink().and_then(|it| place(&it.tool_call)) {
                deeds[at].findings.push(flag.clone());
            }
            place(tool_call).map_or(&mut outside, |at| &mut deeds[at].findings).push(flag);
        }
        // A call with no prompt of its own goes between the prompts, at its own time.
        let places: HashMap<_, _> =
            prompts.iter().enumerate().map(|(at, it)| (it.seq, at)).collect();
        let times: Vec<_> = prompts.iter().map(|it| it.time).collect();
        let prompts = [None].into_iter().chain(prompts.into_iter().flat_map(|it| [Some(it), None]));
        let mut turns: Vec<_> = prompts.map(|prompt| Turn { prompt, deeds: Vec::new() }).collect();
        for deed in deeds {
            let own = deed.prompt_seq.and_then(|seq| places.get(&seq)).map(|at| 2 * at + 1);
            let between = || 2 * times.partition_point(|time| *time <= deed.call.time);
            turns[own.unwrap_or_else(between)].deeds.push(deed);
        }
        turns.retain(|turn| turn.prompt.is_some() || !turn.deeds.is_empty());
        Ok(Self {
            home: intro.user.as_ref().and_then(|it| it.home.clone()),
            workspace: intro.command.as_ref().map(|it| it.cwd.clone()),
            turns,
            outside,
        })
    }

    /// Each call with its prompt.
    pub fn deeds(&self) -> impl Iterator<Item = (&Deed, Option<&Prompt>)> {
        self.turns.iter().flat_map(|turn| turn.deeds.iter().map(|it| (it, turn.prompt.as_ref())))
    }
}

/// What opening a call shows.
#[derive(Serialize, Deserialize)]
pub struct Inside {
    pub id: String,
    pub input: Option<String>,
    /// Its excerpt in the ledger.
    #[serde(skip_serializing)]
    output: Option<String>,
    #[serde(skip_serializing)]
    output_hash: Option<String>,
    /// Why the recorder did not store it.
    #[serde(skip_serializing)]
    output_missed: Option<Missed>,
    pub output_size: Option<u64>,
    pub programs_run: u64,
    /// The first few of those.
    pub programs: Vec<Program>,
}

#[derive(Serialize, Deserialize)]
pub struct Program {
    pub seq: u64,
    pub process: u64,
    pub argv: Vec<String>,
    pub real_name: Option<String>,
    pub exit_code: Option<i64>,
    pub signal: Option<String>,
}

/// A call's output as the model read it, without the JSON in which an agent reports it.
pub struct Output {
    pub text: String,
    /// Why this is only its start.
    pub cut: Option<Missed>,
}

impl Inside {
    /// Of the call that has this id, or else of each.
    pub fn of(database: &Database, id: Option<&str>) -> Result<Vec<Self>> {
        database.all(sql!("answer/story/insides"), json!({ "id": id }))
    }

    /// Absent if none was reported.
    pub fn output(&self, session: &Session) -> Option<Output> {
        let excerpt = self.output.as_ref()?;
        let (passages, is_stored) = passages::read(session, &self.output_hash, &self.output);
        // An agent's report repeats the call's input, which the model is not given again.
        let input: Value = self.input.as_deref().and_then(|it| it.parse().ok()).unwrap_or_default();
        let is_echo =
            |text: &str| input.as_object().is_some_and(|it| it.values().any(|it| it == text));
        let texts = passages.iter().filter(|it| passages.len() == 1 || !is_echo(&it.text));
        let texts = texts.map(|it| it.text.trim_end()).filter(|it| !it.is_empty());
        let is_whole = is_stored || Some(excerpt.len() as u64) >= self.output_size;
        Some(Output {
            text: texts.collect::<Vec<_>>().join("\n"),
            cut: (!is_whole).then(|| self.output_missed.unwrap_or(Missed::Erased)),
        })
    }
}
