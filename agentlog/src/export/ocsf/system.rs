//! File System Activity and Process Activity.

use serde_json::{Value, json};

use super::{Mapped, Named, OTHER};
use crate::present::shell_words;
use crate::present::timeline::Entry;

const FILE_ACTIVITY: Named = (1001, "File System Activity");
const PROCESS_ACTIVITY: Named = (1007, "Process Activity");

const UNKNOWN_TYPE: u32 = 0;
const REGULAR_FILE: u32 = 1;
const FOLDER: u32 = 2;
const SYMLINK: u32 = 7;

pub(super) fn file(entry: &Entry) -> Option<Mapped<'_>> {
    let line = &entry.data;
    let flags = line["flags"].as_array().map_or(&[][..], Vec::as_slice);
    let has_flag = |flag: &str| flags.iter().any(|given| given == flag);
    // The probes see opens, not reads and writes, so an open is only what it did by itself.
    let (activity, file_type) = match entry.kind() {
        "open" if line["created"] == true => ((1, "Create"), REGULAR_FILE),
        "open" if has_flag("truncate") => ((3, "Update"), UNKNOWN_TYPE),
        "open" if has_flag("directory") => ((14, "Open"), FOLDER),
        "open" => ((14, "Open"), UNKNOWN_TYPE),
        "mkdir" => ((1, "Create"), FOLDER),
        "symlink" => ((1, "Create"), SYMLINK),
        "link" | "mknod" => ((1, "Create"), UNKNOWN_TYPE),
        "truncate" => ((3, "Update"), REGULAR_FILE),
        "unlink" => ((4, "Delete"), UNKNOWN_TYPE),
        "rmdir" => ((4, "Delete"), FOLDER),
        "rename" => ((5, "Rename"), UNKNOWN_TYPE),
        "chmod" | "chown" => ((7, "Set Security"), UNKNOWN_TYPE),
        _ => return None,
    };
    let renamed = (entry.kind() == "rename").then(|| real_path(&line["target"]));
    let fields = json!({
        "file": file_object(real_path(line), file_type),
        "file_result": renamed.map(|path| file_object(path, file_type)),
    });
    Some(Mapped { class: FILE_ACTIVITY, activity, fields })
}

pub(super) fn process(entry: &Entry) -> Option<Mapped<'_>> {
    let (line, own) = (&entry.data, own_process(entry)?);
    let by_parent = |process: Value| match process.get("parent_process") {
        Some(parent) => json!({"actor": {"process": parent}, "process": process}),
        None => json!({"process": process}),
    };
    let (activity, fields) = match entry.kind() {
        // A launch is an exec. Were a fork one too, every command would be counted twice.
        "exec" => ((1, "Launch"), by_parent(launched(entry, own))),
        "fork" | "adopt" => ((OTHER, entry.kind()), by_parent(own)),
        "exit" => ((2, "Terminate"), json!({"process": own, "exit_code": line["code"]})),
        "privilege" => {
            let call = entry.text("call");
            let sets_uid = call.ends_with("uid") || call == "exec";
            (if sets_uid { (5, "Set User ID") } else { (OTHER, call) }, json!({"process": own}))
        }
        "reach" => {
            let activity = match entry.text("call") {
                "process_vm_writev" => (4, "Inject"),
                "ptrace" | "pidfd_getfd" => (3, "Open"),
                call => (OTHER, call),
            };
            let uid = line["target_process"].as_u64().map(|number| uid(entry, number));
            let is_aimed = uid.is_some() || line["target_pid"].is_u64();
            let target =
                if is_aimed { json!({"pid": line["target_pid"], "uid": uid}) } else { own };
            (activity, json!({"process": target}))
        }
        _ => return None,
    };
    Some(Mapped { class: PROCESS_ACTIVITY, activity, fields })
}

/// The process that the line is about, as it was at the time.
pub(super) fn own_process(entry: &Entry) -> Option<Value> {
    let mut process = json!({"uid": uid(entry, entry.process?), "name": entry.program()});
    if let Some(actor) = &entry.actor {
        process["pid"] = json!(actor.pid);
        process["file"] = json!(actor.exe.as_ref().map(|exe| file_object(exe, REGULAR_FILE)));
        process["cmd_line"] = json!(command_line(&actor.argv));
        if let Some(parent) = actor.parent {
            process["parent_process"] = json!({"uid": uid(entry, parent)});
        }
    }
    Some(process)
}

/// What an exec asked for, whether or not it worked, and with its whole command line.
fn launched(entry: &Entry, mut process: Value) -> Value {
    let argv = entry.data["argv"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let program = file_object(real_path(&entry.data), REGULAR_FILE);
    if !entry.data["error"].is_null() {
        process["name"] = program["name"].clone();
    }
    process["file"] = program;
    process["cmd_line"] = shell_words(argv).into();
    process["working_directory"] = entry.data["cwd"].clone();
    process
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
fn uid(entry: &Entry, process: u64) -> String {
    format!("{}:p{process}", entry.session)
}

/// The same choice as the `real_path` column.
fn real_path(location: &Value) -> &str {
    ["origin", "inferred", "path"].iter().find_map(|field| location[field].as_str()).unwrap_or("")
}

fn file_object(path: &str, type_id: u32) -> Value {
    let (folder, name) = match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", name)) => (Some("/"), name),
        Some((folder, name)) => (Some(folder), name),
        None => (None, path),
    };
    json!({"name": name, "path": path, "parent_folder": folder, "type_id": type_id})
}
