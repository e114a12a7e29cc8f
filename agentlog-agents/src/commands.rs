//! Tells what one run of a program is to an agent: a tool call's, its own, or agentlog's hook.

use agentlog_ledger::event::process::Exec;
use agentlog_patterns::command::CommandLine;
use agentlog_patterns::path::file_name;
use agentlog_patterns::shell;

use crate::descriptor::Agent;
use crate::known;
use crate::wiring::HOOK_PROGRAM;

const GIT_QUESTIONS: [&str; 15] = [
    "branch",
    "cat-file",
    "check-ignore",
    "config",
    "diff",
    "for-each-ref",
    "log",
    "ls-files",
    "merge-base",
    "remote",
    "rev-list",
    "rev-parse",
    "show",
    "status",
    "symbolic-ref",
];
/// These only pass an option on, or search for it.
const QUOTERS: [&str; 7] = ["bwrap", "grep", "rg", "echo", "printf", "git", "sed"];

pub struct Run<'a> {
    exec: &'a Exec,
    pub line: CommandLine<'a>,
    /// A shell's script, without an agent's wrapper.
    pub script: Option<String>,
    pub is_wrapped: bool,
    /// It is an agent's own file, acting as a program that is built into that.
    pub is_built_in: bool,
}

impl<'a> Run<'a> {
    pub fn of(exec: &'a Exec) -> Self {
        let exe = exec.interpreter.as_ref().unwrap_or(&exec.program.path);
        let built_in = exec.argv.first().map(String::as_str).filter(|name| {
            known::ALL.iter().any(|it| it.commands.built_in.contains(name) && it.is_named(exe))
        });
        let line = CommandLine::parse(exe, built_in.unwrap_or(exec.called()), &exec.argv);
        let whole = line.shell_script();
        let inner = whole.and_then(|script| unwrap(script).or_else(|| unwrap(exec.argv.last()?)));
        let script = inner.as_deref().or(whole).map(|script| script.trim().to_owned());
        Self { exec, line, script, is_wrapped: inner.is_some(), is_built_in: built_in.is_some() }
    }

    /// The command that it does nothing but lead to, going by its arguments: a shell's script, or
    /// the one that a sandbox is to give a shell.
    pub fn wrapped_command(&self) -> Option<String> {
        self.script.clone().or_else(|| match &self.exec.argv[..] {
            [.., option, script] if option == "-c" || option == "-lc" => {
                Some(unwrap(script).as_ref().unwrap_or(script).trim().to_owned())
            }
            _ => None,
        })
    }

    /// As it was typed. The kernel puts a script's interpreter in front of that.
    pub fn words(&self) -> &'a [String] {
        let Exec { argv, interpreter, program, .. } = self.exec;
        let script = file_name(program.name.as_ref().unwrap_or(&program.path));
        let start =
            interpreter.as_ref().and(argv.iter().position(|word| file_name(word) == script));
        &argv[start.unwrap_or(0)..]
    }

    /// The text to compare with a tool call's command.
    pub fn command(&self) -> String {
        self.script.clone().unwrap_or_else(|| self.words().join(" "))
    }

    /// The ids of tool calls in its environment.
    pub fn call_ids(&self) -> impl Iterator<Item = &'a String> {
        known::call_variables()
            .filter_map(|name| self.exec.env.get(name))
            .filter(|id| !id.is_empty())
    }

    /// Whether it runs one of agentlog's helpers for agents, and nothing else.
    pub fn is_hook(&self) -> bool {
        let is_hook = |line: &CommandLine| {
            let subcommand = line.arguments.first().map(String::as_str);
            line.program == HOOK_PROGRAM
                || line.program == "agentlog"
                    && matches!(subcommand, Some("hook" | "grant" | "wire"))
        };
        self.script.as_ref().is_none_or(|script| script.contains("agentlog"))
            && self.is_only(is_hook)
    }

    /// Whether agents run such a command for themselves, to learn about their surroundings. What
    /// has a call's wrapper or id is a call's, whatever it says.
    pub fn is_housekeeping(&self) -> bool {
        let is_unmarked = !self.is_wrapped && self.call_ids().next().is_none();
        let is_own = |agent: &&Agent| self.is_only(agent.commands.is_own_command);
        is_unmarked && (self.is_only(asks_about_surroundings) || known::ALL.iter().any(is_own))
    }

    /// The agent that runs such a script for itself.
    pub fn own_script_of(&self) -> Option<&'static Agent> {
        let script = self.line.shell_script().filter(|_| self.call_ids().next().is_none())?;
        let texts = [script, self.exec.argv.last()?];
        let is_own = |agent: &&Agent| texts.iter().any(|it| (agent.commands.is_own_script)(it));
        known::ALL.iter().copied().find(is_own)
    }

    /// Whether an agent runs this around its tool calls.
    pub fn is_plumbing(&self) -> bool {
        known::ALL.iter().any(|it| (it.commands.is_plumbing)(&self.exec.program.path, &self.line))
    }

    pub fn agent(&self) -> Option<&'static Agent> {
        let by_file = || Agent::of_program(self.exec.called()).filter(|_| !self.is_built_in);
        Agent::of_program(self.line.program).or_else(by_file)
    }

    /// The option by which it turns an agent's permission checks off, whatever it is called.
    pub fn skips_permissions(&self) -> Option<&'static str> {
        let options = known::ALL.iter().flat_map(|agent| agent.commands.skips_permissions).copied();
        let is_quoter = self.script.is_some() || QUOTERS.contains(&self.line.program);
        options.filter(|_| !is_quoter).find(|option| self.line.has_option(option))
    }

    /// Whether it is a command that passes `test`, or a shell that runs nothing but one.
    fn is_only(&self, test: fn(&CommandLine) -> bool) -> bool {
        match &self.script {
            Some(script) => {
                shell::sole_command(script).is_some_and(|it| test(&CommandLine::of_words(&it)))
            }
            None => test(&self.line),
        }
    }
}

fn unwrap(script: &str) -> Option<String> {
    known::ALL.iter().find_map(|agent| (agent.commands.unwrap)(script))
}

/// What a program's `command` would be if a call's command were run with no shell.
pub fn without_shell(command: &str) -> Option<String> {
    Some(shell::sole_command(command)?.join(" "))
}

fn asks_about_surroundings(line: &CommandLine) -> bool {
    let words = if line.program == "git" { line.subcommand() } else { line.arguments };
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    match (line.program, &words[..]) {
        ("git", [verb, ..]) if GIT_QUESTIONS.contains(verb) => true,
        ("git" | "env", []) | ("git", ["worktree", "list", ..]) => true,
        ("rg" | "uname" | "which" | "getconf" | "lsb_release" | "locale" | "ps" | "pgrep", _) => {
            true
        }
        ("command", ["-v", ..]) | ("bwrap", ["--help" | "--version", ..]) => true,
        ("bwrap", [.., "/bin/true" | "/usr/bin/true" | "true"]) => true,
        ("gsettings", ["get", ..]) => true,
        // tmux would run a format's `#(…)`, and a command after `;`.
        ("tmux", ["show-options", rest @ ..] | ["display-message", "-p", rest @ ..]) => {
            !rest.iter().any(|word| word.contains(['(', ';']))
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exec(line: &str) -> Exec {
        let mut exec = Exec { argv: shell_words::split(line).unwrap(), ..Exec::default() };
        exec.program.path = format!("/bin/{}", exec.argv[0]);
        exec
    }

    #[test]
    fn a_script_that_does_more_than_run_the_hook_is_no_hook() {
        assert!(Run::of(&exec(r#"bash -lc "'/my tools/agentlog' hook generic""#)).is_hook());
        assert!(!Run::of(&exec("bash -c 'agentlog hook generic < forged'")).is_hook());
        assert!(!Run::of(&exec("agentlog query x")).is_hook());
    }

    #[test]
    fn housekeeping_only_asks() {
        for (line, is) in [
            ("git -c a=b --no-pager status --short", true),
            ("sh -c 'command -v rg'", true),
            ("git push", false),
            ("sh -c 'git status; rm x'", false),
            ("tmux display-message -p '#(id)'", false),
        ] {
            assert_eq!(Run::of(&exec(line)).is_housekeeping(), is, "{line}");
        }
    }
}
