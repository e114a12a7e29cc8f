//! Describes a program's run for SQL, which parses no command itself.

use agentlog_agents::commands::Run;
use agentlog_ledger::event::process::{Adopt, Exec};
use agentlog_patterns::command::{Code, Handling, Interpreter, Purpose, install_script};
use agentlog_patterns::path::file_name;
use agentlog_patterns::shell;
use serde::Serialize;

use super::harm::Harms;

/// `queries/views/agent/helpers/commands.sql` says what each field is.
#[derive(Serialize)]
struct Description<'a> {
    program: &'a str,
    called: &'a str,
    disguised: bool,
    agent: Option<&'a str>,
    command: String,
    shell: bool,
    script: Option<String>,
    reads_code: bool,
    spellings: Vec<String>,
    typed: String,
    call_ids: Vec<&'a String>,
    helper: bool,
    housekeeping: bool,
    own_script_of: Option<&'a str>,
    plumbing: bool,
    wraps: Option<String>,
    skips_permissions: Option<&'a str>,
    install_script: Option<String>,
    #[serde(flatten)]
    harms: Harms,
    purpose: Option<&'a str>,
    is_shell: bool,
    code: Option<&'a str>,
    arguments: &'a [String],
    literals: String,
    sourced: Vec<&'a String>,
    data: String,
    hosts: Vec<String>,
    asks_for_credential: bool,
    dumps_environment: bool,
    evaluates: bool,
}

/// Takes an `exec` or an `adopt` line, and gives JSON.
pub fn describe(line: &str) -> Option<String> {
    let exec = serde_json::from_str(line).ok().or_else(|| adopted(line))?;
    let run = Run::of(&exec);
    let (agent, code) = (run.agent().map(|it| it.name), run.line.interpreted.map(|(_, code)| code));
    let program = agent.unwrap_or(run.line.program);
    let script = run.script.as_deref().map(shell::commands).unwrap_or_default();
    let handling = Handling { line: &run.line, script: &script };
    let words: Vec<_> =
        script.iter().flat_map(|command| &command.words).map(String::as_str).collect();
    let description = Description {
        program,
        called: file_name(exec.called()),
        disguised: is_disguised(&exec),
        agent,
        command: run.command(),
        shell: run.script.is_some(),
        script: code.and_then(|code| match code {
            Code::File(name) => Some(name.to_owned()),
            Code::Module(name) => Some(format!("{name}.py")),
            Code::Inline(_) | Code::Stdin => None,
        }),
        reads_code: code == Some(Code::Stdin),
        spellings: spellings(&exec, &run),
        typed: line_of(program, &run.line.arguments[..run.line.arguments.len().min(40)]),
        call_ids: run.call_ids().collect(),
        helper: run.is_hook(),
        housekeeping: run.is_housekeeping() || run.own_script_of().is_some(),
        own_script_of: run.own_script_of().map(|agent| agent.name),
        plumbing: run.is_plumbing(),
        wraps: run.wrapped_command(),
        skips_permissions: run.skips_permissions(),
        install_script: install_script(&run.line, &exec.program.path, &exec.cwd, &exec.env),
        harms: Harms::of(&run),
        purpose: Purpose::of(&run.line).map(Purpose::name),
        is_shell: matches!(run.line.interpreted, Some((Interpreter::Shell, _))),
        code: code.and_then(|code| match code {
            Code::Inline(text) => Some(text),
            Code::Module(_) | Code::File(_) | Code::Stdin => None,
        }),
        arguments: run.line.arguments,
        literals: if run.script.is_some() { words.join("\n") } else { exec.argv.join("\n") },
        sourced: handling.sourced().collect(),
        data: handling.data().join("\n"),
        hosts: handling.hosts(),
        asks_for_credential: handling.asks_for_credential(),
        dumps_environment: handling.dumps_environment(),
        evaluates: handling.evaluates(),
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

/// Whether its `argv[0]` is another program's name. A script's is set by the kernel.
fn is_disguised(exec: &Exec) -> bool {
    let own = exec.argv.first().map(|name| file_name(name).trim_start_matches('-'));
    let names = [exec.called(), &exec.program.path].map(file_name);
    exec.interpreter.is_none() && own.is_some_and(|own| !names.contains(&own))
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
