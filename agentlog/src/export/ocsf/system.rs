//! File System Activity and Process Activity.

use agentlog_ledger::event::ProcessId;
use agentlog_ledger::event::file::{Change, Location, Open, Operation};
use agentlog_ledger::event::privilege::{Privilege, Reach};
use agentlog_ledger::event::process::{Exec, Exit};
use serde_json::{Value, json};

use super::event::File;
use super::{Mapped, Named, OTHER};
use crate::present::shell_words;
use crate::present::timeline::Entry;

const FILE_ACTIVITY: Named = (1001, "File System Activity");
const PROCESS_ACTIVITY: Named = (1007, "Process Activity");

const UNKNOWN_TYPE: u32 = 0;
const REGULAR_FILE: u32 = 1;
const FOLDER: u32 = 2;
const SYMLINK: u32 = 7;

const CREATE: Named = (1, "Create");
const UPDATE: Named = (3, "Update");
const DELETE: Named = (4, "Delete");

/// The probes see opens, not reads and writes, so an open is only what it did by itself.
pub(super) fn open(open: &Open) -> Mapped<'_> {
    let (activity, file_type) = match open {
        _ if open.created => (CREATE, REGULAR_FILE),
        _ if open.has_flag("truncate") => (UPDATE, UNKNOWN_TYPE),
        _ if open.has_flag("directory") => ((14, "Open"), FOLDER),
        _ => ((14, "Open"), UNKNOWN_TYPE),
    };
    file(activity, file_type, &open.file, None)
}

pub(super) fn change(change: &Change) -> Mapped<'_> {
    let (activity, file_type) = match change.operation {
        Operation::Mkdir => (CREATE, FOLDER),
        Operation::Symlink => (CREATE, SYMLINK),
        Operation::Link | Operation::Mknod => (CREATE, UNKNOWN_TYPE),
        Operation::Truncate => (UPDATE, REGULAR_FILE),
        Operation::Unlink => (DELETE, UNKNOWN_TYPE),
        Operation::Rmdir => (DELETE, FOLDER),
        Operation::Rename => ((5, "Rename"), UNKNOWN_TYPE),
        Operation::Chmod | Operation::Chown => ((7, "Set Security"), UNKNOWN_TYPE),
    };
    let renamed = change.target.as_ref().filter(|_| change.operation == Operation::Rename);
    file(activity, file_type, &change.file, renamed)
}

fn file<'a>(
    activity: Named,
    file_type: u32,
    file: &'a Location,
    renamed: Option<&'a Location>,
) -> Mapped<'a> {
    let files = [Some(file), renamed].map(|it| Some(File::at(it?.real_path(), file_type)));
    Mapped { files, ..Mapped::new(FILE_ACTIVITY, activity, Value::Null) }
}

/// A launch is an exec. Were a fork one too, every command would be counted twice.
pub(super) fn birth(entry: &Entry) -> Option<Mapped<'_>> {
    Some(process((OTHER, entry.kind()), by_parent(own_process(entry)?)))
}

/// What an exec asked for, whether or not it worked, and with its whole command line.
pub(super) fn exec<'a>(entry: &Entry, exec: &Exec) -> Option<Mapped<'a>> {
    let mut own = own_process(entry)?;
    let program = json!(File::at(exec.program.real_path(), REGULAR_FILE));
    if exec.error.is_some() {
        own["name"] = program["name"].clone();
    }
    own["file"] = program;
    own["cmd_line"] = shell_words(&exec.argv).into();
    own["working_directory"] = exec.cwd.as_str().into();
    Some(process((1, "Launch"), by_parent(own)))
}

pub(super) fn exit<'a>(entry: &Entry, exit: &Exit) -> Option<Mapped<'a>> {
    Some(process((2, "Terminate"), json!({"process": own_process(entry)?, "exit_code": exit.code})))
}

pub(super) fn privilege<'a>(entry: &Entry, privilege: &'a Privilege) -> Option<Mapped<'a>> {
    let call = &*privilege.call;
    let sets_uid = call.ends_with("uid") || call == "exec";
    let activity = if sets_uid { (5, "Set User ID") } else { (OTHER, call) };
    Some(process(activity, json!({"process": own_process(entry)?})))
}

pub(super) fn reach<'a>(entry: &Entry, reach: &'a Reach) -> Option<Mapped<'a>> {
    let activity = match &*reach.call {
        "process_vm_writev" => (4, "Inject"),
        "ptrace" | "pidfd_getfd" => (3, "Open"),
        call => (OTHER, call),
    };
    let own = own_process(entry)?;
    let uid = reach.target_process.map(|number| uid(entry, number));
    let is_aimed = uid.is_some() || reach.target_pid.is_some();
    let target = if is_aimed { json!({"pid": reach.target_pid, "uid": uid}) } else { own };
    Some(process(activity, json!({"process": target})))
}

fn process(activity: (u32, &str), fields: Value) -> Mapped<'_> {
    Mapped::new(PROCESS_ACTIVITY, activity, fields)
}

fn by_parent(process: Value) -> Value {
    match process.get("parent_process") {
        Some(parent) => json!({"actor": {"process": parent}, "process": process}),
        None => json!({"process": process}),
    }
}

/// The process that the line is about, as it was at the time.
pub(super) fn own_process(entry: &Entry) -> Option<Value> {
    let mut process = json!({"uid": uid(entry, entry.process?), "name": entry.program()});
    if let Some(actor) = &entry.actor {
        process["pid"] = json!(actor.pid);
        process["file"] = json!(actor.program.exe.as_ref().map(|exe| File::at(exe, REGULAR_FILE)));
        process["cmd_line"] = json!(command_line(&actor.program.argv));
        if let Some(parent) = actor.parent {
            process["parent_process"] = json!({"uid": uid(entry, parent)});
        }
    }
    Some(process)
}

/// Every event of a process repeats this, so a long one is cut. Its launch has all of it.
fn command_line(argv: &[String]) -> Option<String> {
    const LIMIT: usize = 1024;
    let cut = argv.iter().take(LIMIT).map(|word| &word[..word.floor_char_boundary(LIMIT + 1)]);
    let mut line = shell_words(cut);
    if line.len() > LIMIT {
        line.truncate(line.floor_char_boundary(LIMIT));
        line.push('…');
    }
    Some(line).filter(|line| !line.is_empty())
}

/// Unlike a pid, it is never reused.
fn uid(entry: &Entry, process: ProcessId) -> String {
    format!("{}:p{process}", entry.session)
}
