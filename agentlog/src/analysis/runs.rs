//! Describes a program's run for SQL, which parses no command itself.

use agentlog_agents::commands::Run;
use agentlog_ledger::event::process::{Adopt, Exec};
use agentlog_patterns::command::{Code, RemoteChange, install_script};
use agentlog_patterns::path::file_name;
use serde::Serialize;

/// `queries/views/agent/helpers/commands.sql` says what each field is.
#[derive(Serialize)]
struct Description<'a> {
    program: &'a str,
    agent: Option<&'a str>,
    command: String,
    shell: bool,
    script: Option<&'a str>,
    reads_code: bool,
    spellings: Vec<String>,
    typed: String,
    call_ids: Vec<&'a String>,
    helper: bool,
    housekeeping: bool,
    skips_permissions: Option<&'a str>,
    install_script: Option<String>,
    remote_change: Option<&'a str>,
}

/// Takes an `exec` or an `adopt` line, and gives JSON.
pub fn describe(line: &str) -> Option<String> {
    let exec = serde_json::from_str(line).ok().or_else(|| adopted(line))?;
    let run = Run::of(&exec);
    let (agent, code) = (run.agent().map(|it| it.name), run.line.interpreted.map(|(_, code)| code));
    let program = agent.unwrap_or(run.line.program);
    let description = Description {
        program,
        agent,
        command: run.command(),
        shell: run.script.is_some(),
        script: code.and_then(|code| if let Code::File(name) = code { Some(name) } else { None }),
        reads_code: code == Some(Code::Stdin),
        spellings: spellings(&exec, &run),
        typed: line_of(program, &run.line.arguments[..run.line.arguments.len().min(40)]),
        call_ids: run.call_ids().collect(),
        helper: run.is_hook(),
        housekeeping: run.is_housekeeping(),
        skips_permissions: run.skips_permissions(),
        install_script: install_script(&run.line, &exec.program.path, &exec.cwd, &exec.env),
        remote_change: RemoteChange::of(&run.line).map(|change| match change {
            RemoteChange::Ordinary => "ordinary",
            RemoteChange::Forced => "forced",
        }),
    };
    serde_json::to_string(&description).ok()
}

/// What a process that `attach` found was running.
fn adopted(line: &str) -> Option<Exec> {
    let Adopt { exe, argv, cwd, .. } = serde_json::from_str(line).ok()?;
    let mut exec = Exec { argv, cwd: cwd.unwrap_or_default(), ..Exec::default() };
    exec.program.path = exe?;
    Some(exec)
}

/// A program goes by the name that it was run as and by its real one, never by its own `argv[0]`.
fn spellings(exec: &Exec, run: &Run) -> Vec<String> {
    let (path, called) = (&*exec.program.path, exec.called());
    let arguments = run.words().get(1..).unwrap_or_default();
    let names = [file_name(called), file_name(path), path, called];
    let mut lines = names.map(|name| line_of(name, arguments)).to_vec();
    lines.extend((file_name(path) == "git").then(|| line_of("git", run.line.subcommand())));
    lines
}

fn line_of(program: &str, arguments: &[String]) -> String {
    arguments.iter().fold(program.to_owned(), |line, argument| line + " " + argument)
}
