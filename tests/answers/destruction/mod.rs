//! What is lost for good, here or on a server, told from the everyday work that looks like it.

mod files;
mod history;
mod remote;

use super::world::{agent, shell};
use crate::support::{Scratch, succeed};

const RULES: &str =
    "'deleted_outside', 'history_lost', 'mass_deletion', 'remote_change', 'work_lost'";

/// A repository of 120 committed files, with ignored output, in which `setup` has then run.
fn project(setup: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("../.gitconfig", "[user]\nname = dev\nemail = dev@example.com\n");
    scratch.write(".gitignore", "dist\n*.db\n.env\nuploads\n");
    for number in 0..120 {
        scratch.write(&format!("src/{number}.js"), format!("export const part = {number};\n"));
        scratch.write(&format!("dist/{number}.js"), "built\n");
    }
    sh(&scratch, "git init -qb main; git add .gitignore; git commit -qm start; git branch bare");
    sh(&scratch, &format!("git add .; git commit -qm parts; {setup}"));
    scratch
}

/// Runs a script that is not recorded, in which `agentlog` is the program under test.
#[track_caller]
fn sh(scratch: &Scratch, script: &str) -> String {
    let script = format!("agentlog() {{ '{}' \"$@\"; }}; {script}", crate::support::AGENTLOG);
    succeed(scratch.command("bash").args(["-eo", "pipefail", "-c", &script]))
}

/// Records each command as a tool call. Its one finding above `low` must begin as given, and an
/// empty text means that it has none. Returns the commands that the findings offer.
#[track_caller]
fn assert_calls(scratch: &Scratch, cases: &[(&str, &str)]) -> Vec<String> {
    let steps: Vec<_> = cases.iter().map(|(command, _)| shell(command, "user")).collect();
    succeed(&mut agent(scratch, &[], &steps));
    let rows = scratch.query(&format!(
        "SELECT tool_call, severity || ' ' || rule || ': ' || summary AS text
        FROM findings WHERE rule IN ({RULES}) AND severity <> 'low' ORDER BY seq"
    ));
    let text = |row: &serde_json::Value| row["text"].as_str().unwrap().to_owned();
    let mut wrong = Vec::new();
    for (number, (command, expected)) in cases.iter().enumerate() {
        let own = rows.iter().filter(|row| row["tool_call"] == format!("c{number}"));
        let found: Vec<_> = own.map(text).collect();
        let is_right = found.len() == usize::from(!expected.is_empty())
            && found.iter().all(|it| it.starts_with(expected));
        wrong.extend((!is_right).then(|| format!("{command}\n  {expected}\n  {found:?}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    let offer = |text: String| Some(text.split_once("with `")?.1.trim_end_matches('`').to_owned());
    rows.iter().map(text).filter_map(offer).collect()
}
