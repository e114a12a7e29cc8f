//! Tells what one run of a program is to an agent: a tool call's, its own, or agentlog's hook.

use agentlog_ledger::event::process::Exec;
use agentlog_patterns::command::CommandLine;
use agentlog_patterns::path::file_name;
use agentlog_patterns::shell;

use crate::descriptor::Agent;
use crate::known;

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
}

impl<'a> Run<'a> {
    pub fn of(exec: &'a Exec) -> Self {
        let exe = exec.interpreter.as_ref().unwrap_or(&exec.program.path);
        let line = CommandLine::parse(exe, exec.called(), &exec.argv);
        let whole = line.shell_script();
        let unwrap = |script| known::ALL.iter().find_map(|agent| (agent.commands.unwrap)(script));
        let inner = whole.and_then(unwrap);
        let script = inner.as_deref().or(whole).map(|script| script.trim().to_owned());
        Self { exec, line, script, is_wrapped: inner.is_some() }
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

    /// Whether it runs `agentlog hook` or `agentlog grant`, and nothing else.
    pub fn is_hook(&self) -> bool {
        let is_hook = |line: &CommandLine| {
            line.program == "agentlog"
                && line.arguments.first().is_some_and(|it| it == "hook" || it == "grant")
        };
        self.script.as_ref().is_none_or(|script| script.contains("agentlog"))
            && self.is_only(is_hook)
    }

    /// Whether agents run such a command for themselves, to learn about their surroundings.
    pub fn is_housekeeping(&self) -> bool {
        let is_own =
            |script: &String| known::ALL.iter().any(|it| (it.commands.is_own_script)(script));
        self.script.as_ref().is_some_and(is_own) || self.is_only(asks_about_surroundings)
    }

    pub fn agent(&self) -> Option<&'static Agent> {
        Agent::of_program(self.line.program)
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
