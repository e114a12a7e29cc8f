//! `agentlog sessions`

use std::io::{self, Write};

use agentlog_ledger::store::{Session, Verified};
use anyhow::Result;
use serde_json::{Value, json};

use crate::analysis::{Database, Trust, in_parallel, readable_sessions, sql};
use crate::cli::{Global, report};
use crate::present::rows::cell;
use crate::present::{Format, print_records, print_rows, shorten};

#[derive(clap::Args)]
#[command(mut_arg("unverified", |flag| flag.hide(true)))]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    trust: Trust,
}

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let store = args.trust.store(&global.store)?;
    // A damaged session is listed with its verdict, where other commands would refuse it.
    let check = |session: &Session| {
        let checked = session.check().inspect_err(report).ok()?;
        Some(Verified { session: session.clone(), report: checked })
    };
    let sessions = readable_sessions(&store)?;
    let shares =
        in_parallel(&sessions, |share| Ok(Vec::from_iter(share.iter().filter_map(check))))?;
    let database = Database::open(shares.into_iter().flatten())?;
    let rows = database.rows(sql!("read/sessions"), ())?;
    if args.format != Format::Table {
        return print_rows(args.format, rows);
    }
    if sessions.is_empty() {
        let store = global.store.display();
        let hint = "record one with `agentlog run -- COMMAND`";
        return Ok(writeln!(io::stderr(), "No sessions in {store}; {hint}.")?);
    }
    let columns = [
        "session",
        "name",
        "started (UTC)",
        "user",
        "verdict",
        "status",
        "events",
        "lost",
        "command",
    ];
    let rows = rows.deserialize().collect::<Result<Vec<Value>>>()?;
    print_records(Format::Table, &columns, rows.into_iter().map(for_people))
}

fn for_people(mut row: Value) -> Value {
    let start = |column: &str, length: usize| row[column].as_str()?.get(..length);
    let (session, started) = (json!(start("session", 8)), start("started", 19));
    row["started (UTC)"] = json!(started.map(|time| time.replace('T', " ")));
    row["session"] = session;
    row["user"] = row["username"].take();
    row["command"] = json!(shorten(&cell(&row["argv"]), 60));
    row
}
