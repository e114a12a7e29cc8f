//! `agentlog grants`: what a session held, at any moment or over its whole life.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::process::ExitCode;
use std::str::FromStr;

use agentlog_ledger::store::{Session, Store, Verified};
use agentlog_ledger::wording::warn;
use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::analysis::{Database, Moment, OneSession, sql, time_value};
use crate::cli::Global;
use crate::present::{Format, print_records, print_rows, shorten, warn_of_gaps};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    session: OneSession,
    /// Only what was held at this time, or at the event with this number
    #[arg(long, value_name = "TIME|SEQ", allow_hyphen_values = true)]
    at: Option<At>,
    /// The table sums up what was inherited. The other formats have every row
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy)]
enum At {
    Seq(u64),
    Time(Moment),
}

impl FromStr for At {
    type Err = <Moment as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim_start_matches('#').parse() {
            Ok(seq) if !text.starts_with('+') => Ok(Self::Seq(seq)),
            _ => text.parse().map(Self::Time),
        }
    }
}

#[derive(Deserialize)]
struct Grant {
    session: String,
    seq: u64,
    time: Timestamp,
    until: Option<Timestamp>,
    source: String,
    origin: Option<String>,
    effect: String,
    kind: String,
    scope: String,
    approver: Option<String>,
    widened: bool,
    previous: Option<String>,
    tool_call: Option<String>,
    writer: Option<String>,
    carried_over: bool,
}

#[derive(Serialize)]
struct Row {
    seq: u64,
    since: String,
    until: String,
    source: String,
    effect: String,
    kind: String,
    scope: String,
    note: String,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        let verified = self.session.verified(&global.store)?;
        let mut database = Database::open([verified.clone()])?;
        let at = self.at.map(|at| instant(at, &database, &verified)).transpose()?;
        let earlier =
            earlier_recordings(&database, &verified, &self.session.trust.store(&global.store)?)?;
        let parameters =
            json!({"session": verified.session.id().to_string(), "at": at.map(time_value)});
        if !earlier.is_empty() {
            database = Database::open(earlier.into_iter().chain([verified]))?;
            for row in database.all::<Value>(sql!("authority/resumed"), &parameters)? {
                let id = row["session"].as_str().unwrap_or_default();
                let _ =
                    writeln!(io::stderr(), "agentlog: resumes the conversation of session {id}");
            }
        }
        warn_of_gaps(database.sessions());
        if self.format == Format::Table {
            let columns = ["seq", "since", "until", "source", "effect", "kind", "scope", "note"];
            print_records(
                self.format,
                &columns,
                rows(database.all(sql!("authority/grants"), parameters)?),
            )?;
        } else {
            print_rows(self.format, database.rows(sql!("authority/grants"), parameters)?)?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn instant(at: At, database: &Database, verified: &Verified) -> Result<Timestamp> {
    #[derive(Deserialize)]
    struct Line {
        time: Timestamp,
    }
    let started = verified.session.header().map_or(Timestamp::UNIX_EPOCH, |header| header.started);
    match at {
        At::Time(moment) => {
            let time = moment.resolve(started);
            if time < started {
                warn(&format!("that is before the session began, at {started:.3}"));
            }
            Ok(time)
        }
        At::Seq(seq) => {
            let line: Option<Line> =
                database.first(sql!("authority/moment"), json!({"seq": seq}))?;
            let missing =
                || format!("the session has no event {seq}; `agentlog timeline` lists its events");
            Ok(line.with_context(missing)?.time)
        }
    }
}

/// The store's earlier sessions that mention one of this session's conversations.
fn earlier_recordings(
    database: &Database,
    verified: &Verified,
    store: &Store,
) -> Result<Vec<Verified>> {
    let rows: Vec<Value> = database.all(sql!("authority/conversations"), ())?;
    let fields: Vec<_> =
        rows.iter().map(|row| format!("\"conversation\":{}", row["conversation"])).collect();
    if fields.is_empty() {
        return Ok(Vec::new());
    }
    let started = |session: &Session| session.header().map(|header| header.started);
    let mentions = |session: &Session| -> Result<bool> {
        for lines in (Verified { report: session.check()?, session: session.clone() }).read()? {
            if lines?.iter().any(|(_, line)| fields.iter().any(|field| line.contains(field))) {
                return Ok(true);
            }
        }
        Ok(false)
    };
    let mut found = Vec::new();
    // A session that was copied here on its own has no store to look in.
    for session in store.sessions().unwrap_or_default() {
        if started(&session) < started(&verified.session) && mentions(&session).unwrap_or(false) {
            match session.verified(false) {
                Ok(earlier) => found.push(earlier),
                Err(error) => warn(&format!("left out an earlier recording: {error:#}")),
            }
        }
    }
    Ok(found)
}

/// Each long list of what was inherited becomes one row.
fn rows(grants: Vec<Grant>) -> Vec<Row> {
    let (inherited, others): (Vec<_>, Vec<_>) =
        grants.into_iter().partition(|grant| grant.source == "inherited");
    let mut lists: BTreeMap<String, Vec<Grant>> = BTreeMap::new();
    for grant in inherited {
        lists.entry(grant.kind.clone()).or_default().push(grant);
    }
    let fold = |(kind, list): (String, Vec<Grant>)| {
        if matches!(&*kind, "credential" | "secret" | "socket") {
            return list.iter().map(row).collect();
        }
        let all = list.iter().map(|grant| &*grant.scope).collect::<Vec<_>>().join(", ");
        let scope = shorten(&all, 48).into_owned();
        let note = if scope == all { String::new() } else { format!("{} in all", list.len()) };
        vec![Row { scope, note, ..row(&list[0]) }]
    };
    lists.into_iter().flat_map(fold).chain(others.iter().map(row)).collect()
}

fn row(grant: &Grant) -> Row {
    let clock = |time: Timestamp| time.strftime("%H:%M:%S").to_string();
    let by = grant.writer.as_ref().or(grant.approver.as_ref().filter(|who| *who != "unknown"));
    let notes = [
        grant.carried_over.then(|| format!("from session {:.8}", grant.session)),
        grant.widened.then(|| "widened".to_owned()),
        grant.previous.as_ref().map(|mode| format!("from {mode}")),
        by.map(|who| format!("by {who}")),
        grant.tool_call.as_ref().map(|id| format!("(call {id})")),
        grant
            .origin
            .as_ref()
            .filter(|_| grant.source == "settings")
            .map(|file| format!("in {file}")),
    ];
    Row {
        seq: grant.seq,
        since: clock(grant.time),
        until: grant.until.map_or_else(|| "end".to_owned(), clock),
        source: grant.source.clone(),
        effect: grant.effect.clone(),
        kind: grant.kind.clone(),
        scope: grant.scope.clone(),
        note: notes.into_iter().flatten().collect::<Vec<_>>().join(" "),
    }
}
