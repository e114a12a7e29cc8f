//! Reads strace's output into the terms of the ledger.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;
use serde::Deserialize;

/// A file for each thread, descriptors with their paths, and every string whole and in hex.
pub const COMMAND: [&str; 7] = [
    "strace",
    "-ff",
    "-qq",
    "-y",
    "-xx",
    "-s65536",
    "--trace=/^(execve|open|creat|unlink|rename|mkdir|rmdir|link|symlink|mknod|connect|f?truncate|[fl]?ch(mod|own|dir)|clone|v?fork)",
];

#[derive(Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct Act {
    pub op: String,
    object: String,
    error: Option<String>,
}

/// Every act of every thread.
pub fn read(folder: &Path) -> Vec<Act> {
    let threads = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let number = |path: &Path| path.extension().unwrap().to_str().unwrap().parse::<u32>().unwrap();
    let first = threads.map(|path| number(&path)).min().unwrap();
    let mut acts = Vec::new();
    let workspace = folder.with_file_name("home/work");
    read_thread(folder, &first.to_string(), workspace.to_str().unwrap().into(), &mut acts);
    acts
}

/// The older calls do not show the working directory, so it is followed from parent to child.
fn read_thread(folder: &Path, thread: &str, mut cwd: String, acts: &mut Vec<Act>) {
    let call =
        Regex::new(r"^(\w+)\((.*)\) += (-?\d+|\?)(?:<(.*?)>)?(?:\(deleted\))? ?(E\w+)?").unwrap();
    let trace = std::fs::read_to_string(folder.join(format!("thread.{thread}"))).unwrap();
    let mut descriptors = HashMap::new();
    for line in trace.lines().filter(|line| !line.starts_with(['-', '+'])) {
        let parts = call.captures(line).unwrap_or_else(|| panic!("cannot read {line}"));
        let (name, arguments) = (&parts[1], &parts[2]);
        let error = parts.get(5).map(|error| error.as_str().to_owned());
        let paths = || paths(arguments, &cwd);
        let op = name.trim_start_matches('f').trim_end_matches('2').trim_end_matches("at");
        let (op, object) = match op {
            "clone" | "clone3" | "ork" | "vfork" | "chdir" if error.is_some() => continue,
            "clone" | "clone3" | "ork" | "vfork" => {
                read_thread(folder, &parts[3], cwd.clone(), acts);
                continue;
            }
            "chdir" => {
                cwd = without_dots(&paths()[0]);
                continue;
            }
            "execve" => ("exec", strings(arguments)[1..].join(" ")),
            "open" | "cre" => {
                let opened = parts.get(4).map(|path| unhex(path.as_str()));
                let path = opened.unwrap_or_else(|| paths().remove(0));
                descriptors.insert(format!("/proc/self/fd/{}", &parts[3]), path.clone());
                (
                    "open",
                    format!("{} {}", path.trim_end_matches(" (deleted)"), access(name, arguments)),
                )
            }
            "unlink" if arguments.contains("AT_REMOVEDIR") => ("rmdir", paths().remove(0)),
            "link" => (op, format!("{} {}", paths()[1], paths()[0])),
            "symlink" => (op, format!("{} {}", paths()[1], strings(arguments)[0])),
            "lchown" => ("chown", paths().remove(0)),
            // glibc dissolves a UDP association this way, which reaches nobody.
            "connect" if arguments.contains("AF_UNSPEC") => continue,
            "connect" => (op, address(arguments)),
            _ => (op, paths().join(" ")),
        };
        // Each of the test's background connects is to a port that listens.
        acts.push(Act {
            op: op.into(),
            // The ledger names the file that such a link leads to.
            object: descriptors.get(&object).cloned().unwrap_or(object),
            error: error.filter(|error| error != "EINPROGRESS"),
        });
    }
}

fn access(name: &str, arguments: &str) -> &'static str {
    match () {
        () if arguments.contains("O_RDWR") => "read_write",
        () if arguments.contains("O_WRONLY") || name == "creat" => "write",
        () => "read",
    }
}

fn address(arguments: &str) -> String {
    let address = strings(arguments).remove(0);
    match arguments.split_once("htons(") {
        Some((_, rest)) => format!("{address} {}", rest.split(')').next().unwrap()),
        None => address,
    }
}

/// Each name joined to the descriptor before it, and each descriptor that has no name.
fn paths(arguments: &str, cwd: &str) -> Vec<String> {
    thread_local! {
        static OPERAND: Regex = Regex::new(r#"<([^>]*)>(?:, "([^"]*)")?|"([^"]*)""#).unwrap();
    }
    let path = |operand: regex::Captures| {
        let text = |index| operand.get(index).map(|text| unhex(text.as_str()));
        let base = text(1).map_or(cwd.into(), |base| base.replace(" (deleted)", ""));
        let joined = Path::new(&base).join(text(2).or(text(3)).unwrap_or_default());
        joined.components().collect::<std::path::PathBuf>().to_str().unwrap().to_owned()
    };
    OPERAND.with(|operand| operand.captures_iter(arguments).map(path).collect())
}

/// Right only because the test changes directory through no symlink.
fn without_dots(path: &str) -> String {
    let mut kept = Vec::new();
    for name in path.split('/') {
        if name == ".." {
            kept.pop();
        } else {
            kept.push(name);
        }
    }
    kept.join("/")
}

fn strings(arguments: &str) -> Vec<String> {
    arguments.split('"').skip(1).step_by(2).map(unhex).collect()
}

fn unhex(text: &str) -> String {
    let bytes = hex::decode(text.replace("\\x", "")).unwrap_or_else(|_| text.into());
    String::from_utf8(bytes).unwrap()
}
