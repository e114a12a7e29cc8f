//! `agentlog diff`

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Component, Path, PathBuf};
use std::process::ExitCode;

use agentlog_ledger::event::version::{Content, Missed, Moment, Snapshot};
use agentlog_ledger::store::Session;
use agentlog_ledger::text::from_os;
use agentlog_ledger::wording::{count, warn};
use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;
use serde_json::json;

use super::Global;
use crate::analysis::{Database, OneSession, sql};
use crate::diff::{self, Binary, FileDiff, Filter, for_people};
use crate::present::{Format, patch, print_records};

/// Beyond this many warnings about single files, the rest are counted.
const MAX_WARNINGS: u64 = 20;

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agentlog diff
  agentlog diff --tool-call 17
  agentlog diff | git apply --reverse
  agentlog diff --lost | git apply --reverse
  agentlog diff --print /tmp/install.sh")]
pub struct Args {
    #[command(flatten)]
    session: OneSession,
    /// Only what this tool call changed
    #[arg(long, value_name = "ID|NUMBER")]
    tool_call: Option<String>,
    /// Only this file or folder, relative to the workspace; repeat it for several
    #[arg(long)]
    path: Vec<PathBuf>,
    /// Only the files whose uncommitted content was deleted, discarded or overwritten
    #[arg(long, conflicts_with_all = ["tool_call", "print"])]
    lost: bool,
    /// List the changed files in place of the patch
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Print a script as it was last run, or the last stored version of any other file
    #[arg(long, value_name = "PATH|HASH", conflicts_with_all = ["tool_call", "path", "format"])]
    print: Option<PathBuf>,
    /// With --print: the file as it was when the session began
    #[arg(long, requires = "print")]
    start: bool,
}

pub fn run(global: &Global, args: &Args) -> Result<ExitCode> {
    let database = Database::open(vec![args.session.verified(&global.store)?])?;
    let session = &database.sessions()[0].session;
    let snapshots = database.all(sql!("diff/snapshots"), ())?;
    let snapshots: Vec<_> = snapshots.into_iter().map(|row: SnapshotRow| row.snapshot).collect();
    if let Some(wanted) = &args.print {
        let bytes = stored(&database, session, &snapshots, wanted, args.start)?;
        let mut out = io::stdout().lock();
        out.write_all(&if out.is_terminal() { for_people(&bytes).into() } else { bytes })?;
        out.flush()?;
        return Ok(ExitCode::SUCCESS);
    }

    let filter = Filter {
        call: args.tool_call.as_deref().map(|call| call_id(&database, call)).transpose()?,
        paths: args.path.iter().map(|path| absolute(session, path)).collect(),
        lost: args.lost,
    };
    let mut caveats = Caveats::default();
    let diffs = diff::diffs(&database, session, &filter)?.inspect(|file| caveats.note(file));
    match args.format {
        Some(format) => print_list(format, diffs)?,
        None => print_patch(diffs)?,
    }
    if caveats.files == 0 && !args.path.is_empty() {
        warn("nothing changed at that --path, which is a file or a folder, with no wildcards");
    }
    caveats.lines.iter().for_each(|line| warn(line));
    if let more @ 1.. = caveats.count.saturating_sub(MAX_WARNINGS) {
        warn(&format!("and {} more; `--format table` lists them", count(more, "file")));
    }
    warn_of_gaps(&snapshots, filter.call.as_deref());
    Ok(if caveats.has_damage { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

#[derive(Deserialize)]
struct SnapshotRow {
    snapshot: Snapshot,
}

#[derive(Default)]
struct Caveats {
    files: u64,
    count: u64,
    has_damage: bool,
    lines: Vec<String>,
}

impl Caveats {
    fn note(&mut self, FileDiff { path, change, witnessed, patch }: &FileDiff) {
        self.files += 1;
        self.has_damage |= matches!(patch, Err(Missed::Damaged));
        let caveat = match patch {
            Err(reason) => format!("has no diff: {}", reason.explain()),
            Ok(_) if !witnessed => "the session was not seen to open it for writing".into(),
            Ok(_) => return,
        };
        self.count += 1;
        if self.count <= MAX_WARNINGS {
            self.lines.push(format!("{path} was {change}, but {caveat}"));
        }
    }
}

fn warn_of_gaps(snapshots: &[Snapshot], call: Option<&str>) {
    if !snapshots.iter().any(|snapshot| snapshot.moment == Moment::End) {
        warn("the record has no last look at the workspace, so later changes are missing");
    }
    for snapshot in snapshots {
        let when = match snapshot.moment {
            Moment::Start => "at the start",
            Moment::End => "at the end",
            Moment::ToolCall if snapshot.call.as_deref() == call => "after this call",
            Moment::ToolCall => continue,
        };
        match snapshot.missed {
            Some(Missed::NotCopied) => warn(
                "the session began in a home or shared folder, which is not copied, and whose \
                 hidden files are not followed; start in a project's folder for a full diff",
            ),
            Some(reason) => warn(&format!("the workspace was missed {when}: {}", reason.explain())),
            None if snapshot.skipped > 0 => {
                let skipped = count(snapshot.skipped, "path");
                warn(&format!(
                    "{skipped} could not be looked at {when}, so changes may be missing"
                ));
            }
            None => {}
        }
    }
}

fn print_patch(diffs: impl Iterator<Item = FileDiff>) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        let mut out = BufWriter::new(io::stdout().lock());
        diffs.flat_map(|file| file.patch).try_for_each(|it| it.write(&mut out, Binary::Literal))?;
        return out.flush();
    }
    patch::print(diffs)
}

fn print_list(format: Format, diffs: impl Iterator<Item = FileDiff>) -> Result<()> {
    let columns = ["path", "change", "added", "removed", "witnessed", "missed", "diff"];
    let has_diff = matches!(format, Format::Json | Format::Jsonl);
    let records = diffs.map(|file| {
        let (added, removed) = file.patch.as_ref().ok().map(|patch| patch.counts()).unzip();
        json!({
            "path": file.path, "change": file.change, "added": added, "removed": removed,
            "witnessed": file.witnessed, "missed": file.patch.as_ref().err(),
            "diff": has_diff.then(|| file.text().ok()),
        })
    });
    print_records(format, &columns[..columns.len() - usize::from(!has_diff)], records)
}

fn call_id(database: &Database, call: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Row {
        id: String,
    }
    let row: Option<Row> = database.first(sql!("diff/call"), json!({ "call": call }))?;
    row.map(|row| row.id).with_context(|| {
        format!("the session has no tool call `{call}`; `agentlog calls` lists them")
    })
}

/// Recorded paths hold no `.` or `..`, and the file need not exist on this machine.
fn absolute(session: &Session, typed: &Path) -> String {
    let home = session.intro().user.as_ref().and_then(|user| user.home.as_deref());
    let (mut path, typed) = match (home, typed.strip_prefix("~")) {
        (Some(home), Ok(rest)) => (PathBuf::from(home), rest),
        _ => (PathBuf::from(diff::workspace(session)), typed),
    };
    for part in typed.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(path.pop()),
            _ => path.push(from_os(part)),
        }
    }
    path.to_string_lossy().into_owned()
}

fn stored(
    database: &Database,
    session: &Session,
    snapshots: &[Snapshot],
    wanted: &Path,
    at_start: bool,
) -> Result<Vec<u8>> {
    #[derive(Deserialize)]
    struct Row {
        side: String,
        content: Option<Content>,
        stale: bool,
    }
    let path = absolute(session, wanted);
    let missed = |reason: Missed| anyhow!("cannot print {path}: {}", reason.explain());
    let parameters = json!({"path": path, "hash": from_os(wanted)});
    let rows: Vec<Row> = database.all(sql!("diff/contents"), parameters)?;
    let is_stored = |row: &&Row| row.content.as_ref().is_some_and(|it| it.hash.is_some());
    let is_run = |row: &&Row| row.side == "content";
    let last_run = rows.iter().rfind(is_run).filter(|_| !at_start);
    let chosen = match at_start {
        true => rows.iter().find(|row| row.side == "before"),
        false => last_run.filter(is_stored).or(rows.iter().rfind(is_stored)),
    };
    if last_run.is_some_and(|row| row.stale || chosen.is_some() && !is_stored(&row)) {
        warn(&format!("{path} was not read as it ran, so this may not be what ran"));
    }
    if let Some(Row { content, .. }) = chosen {
        let content = content.as_ref().with_context(|| format!("the session created {path}"))?;
        let hash = content.hash.as_ref().ok_or(content.missed.unwrap_or(Missed::Other));
        return hash.and_then(|hash| session.stored(hash)).map_err(missed);
    }
    if let Some(reason) = rows.iter().rev().find_map(|row| row.content.as_ref()?.missed)
        && !at_start
    {
        return Err(missed(reason));
    }
    let index = snapshots.iter().find_map(|snapshot| snapshot.index.as_ref());
    match index.map(|index| session.stored_at_start(index, &path)) {
        Some(Ok(Some(bytes))) => Ok(bytes),
        Some(Err(reason)) => Err(missed(reason)),
        _ => bail!(
            "no version of {path} is stored; `agentlog diff --format table` lists the changed \
             files, and `agentlog query 'FROM scripts'` the scripts"
        ),
    }
}
