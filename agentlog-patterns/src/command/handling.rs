//! What a command line shows of how its program handles secrets, hosts and code.

use std::sync::LazyLock;

use regex::Regex;

use super::{Code, CommandLine, Interpreter, source};
use crate::host::Host;
use crate::shell::Command;

/// An option with one of these in its name takes a credential, or a file of them, in order to use it.
const CREDENTIAL_OPTIONS: [&str; 13] = [
    "auth",
    "cert",
    "config",
    "credential",
    "env-file",
    "env_file",
    "identity",
    "key",
    "netrc",
    "pass",
    "secret",
    "token",
    "user",
];
/// A subcommand or an option with one of these in it asks a program to print its credential.
const PRINTING: [&str; 6] = ["token", "credential", "password", "secret", "--raw", "print-"];

/// A command line, with the commands of its script if it is a shell's.
pub struct Handling<'a> {
    pub line: &'a CommandLine<'a>,
    pub script: &'a [Command],
}

impl Handling<'_> {
    /// The arguments, but for those that give the program a credential to log in with.
    pub fn data(&self) -> Vec<&str> {
        let Self { line, .. } = self;
        let is_ssh = line.program.starts_with("ssh") || matches!(line.program, "scp" | "sftp");
        let takes_credential = |option: &str| match option.strip_prefix('-') {
            Some("i" | "f" | "F") => is_ssh,
            Some("u" | "E" | "K") => line.program == "curl",
            Some(name) => CREDENTIAL_OPTIONS.iter().any(|word| name.contains(word)),
            None => false,
        };
        // A header that logs in, or a URL with a password.
        let logs_in = |word: &str| {
            let name = word.split_once(':').map_or("", |(name, _)| name).to_lowercase();
            let authority = word.split_once("://").and_then(|(_, rest)| rest.split('/').next());
            !name.contains([' ', '=']) && CREDENTIAL_OPTIONS.iter().any(|it| name.contains(it))
                || authority.is_some_and(|it| it.contains('@'))
        };
        let before = [""].into_iter().chain(line.arguments.iter().map(String::as_str));
        let is_data = |(before, word): &(&str, &String)| {
            let is_value =
                !before.contains('=') && takes_credential(before) && !word.starts_with('-');
            !is_value && !takes_credential(word.split('=').next().unwrap_or(word)) && !logs_in(word)
        };
        let arguments = before.zip(line.arguments).filter(is_data).map(|(_, word)| word.as_str());
        self.inline_code().into_iter().chain(arguments).collect()
    }

    /// The hosts that it names.
    pub fn hosts(&self) -> Vec<String> {
        static NAMED: LazyLock<Regex> = LazyLock::new(|| {
            let name = r"[[:alnum:]-]+(?:\.[[:alnum:]-]+)*";
            let forms = format!(
                r#"(?x-u) ://(?:[[:graph:]--/]*@)?({name}) | /dev/(?:tcp|udp)/({name})
                | (?i:tcp|udp|ssl)[46]?(?:-connect)?:({name}):\d | ["']({name})["'],\ ?\d+\)"#
            );
            Regex::new(&forms).expect("a valid expression")
        });
        let words = self.line.arguments.iter().map(String::as_str);
        let in_text = self.inline_code().into_iter().chain(words.clone()).flat_map(|text| {
            NAMED
                .captures_iter(text)
                .filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
        });
        let (before, after) =
            ([""].into_iter().chain(words.clone()), words.clone().skip(1).chain([""]));
        let is_host = |((before, word), after): &((&str, &str), &str)| {
            matches!(*before, "-h" | "--host" | "--hostname" | "-connect")
                || word.contains('.') && after.parse::<u16>().is_ok()
        };
        let by_place = before.zip(words).zip(after).filter(is_host).map(|((_, word), _)| word);
        let mut hosts: Vec<_> =
            in_text.chain(by_place).filter_map(|it| Some(Host::parse(it).ok()?.name)).collect();
        hosts.sort();
        hosts.dedup();
        hosts
    }

    /// Whether a program that keeps a credential would take this as a request to print it.
    pub fn asks_for_credential(&self) -> bool {
        let words: Vec<_> = self.line.arguments.iter().take(5).map(String::as_str).collect();
        let asks = |word: &&str| {
            !word.contains([' ', '/', '=']) && PRINTING.iter().any(|it| word.contains(it))
        };
        let reads_settings =
            matches!(words[..], ["config" | "configure", "get" | "list" | "view", ..]);
        words.iter().any(asks) || reads_settings || self.line.program.contains("credential")
    }

    /// Whether it takes the whole environment, and not just some variables of it.
    pub fn dumps_environment(&self) -> bool {
        let is_bare = |arguments: &[String]| arguments.iter().all(|word| word.starts_with('-'));
        let is_builtin = |command: &Command| match &command.words[..] {
            [name] => name == "set" || name == "export" || name == "declare",
            [name, rest @ ..] => {
                matches!(&**name, "export" | "declare" | "typeset") && is_bare(rest)
            }
            [] => false,
        };
        matches!(self.line.program, "env" | "printenv") && is_bare(self.line.arguments)
            || self.script.iter().any(is_builtin)
            || self.foreign_code().is_some_and(source::dumps_environment)
    }

    /// Whether it runs text that it only comes by as it runs.
    pub fn evaluates(&self) -> bool {
        let is_eval =
            |it: &Command| !it.is_literal && it.words.first().is_some_and(|name| name == "eval");
        let calls = |code: &str| {
            ["eval", "exec(", "Function(", "runIn"].iter().any(|call| code.contains(call))
        };
        self.script.iter().any(is_eval) || self.foreign_code().is_some_and(calls)
    }

    /// The files that a shell's script takes in as code, as they were written.
    pub fn sourced(&self) -> impl Iterator<Item = &String> {
        self.script.iter().filter_map(|command| match &command.words[..] {
            [name, file, ..] if name == "source" || name == "." => Some(file),
            _ => None,
        })
    }

    fn inline_code(&self) -> Option<&str> {
        match self.line.interpreted? {
            (_, Code::Inline(code)) => Some(code),
            _ => None,
        }
    }

    fn foreign_code(&self) -> Option<&str> {
        self.inline_code()
            .filter(|_| !matches!(self.line.interpreted, Some((Interpreter::Shell, _))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::command::tests::with;
    use crate::shell;

    fn ask<T>(text: &str, question: impl FnOnce(Handling) -> T) -> T {
        with(text, |line| {
            let script = line.shell_script().map(shell::commands).unwrap_or_default();
            question(Handling { line: &line, script: &script })
        })
    }

    #[test]
    fn a_credential_that_is_given_to_log_in_with_is_not_data() {
        for (line, data) in [
            ("ssh -i key host", "host"),
            ("curl -H 'X-Api-Key: k' --netrc-file n -T .netrc", "-H -T .netrc"),
            ("node --env-file=.env app.js .env", ".env"),
            ("psql postgres://u:p@db/x", ""),
        ] {
            let found = ask(line, |it| it.data().join(" "));
            assert_eq!(found, data, "{line}");
        }
    }

    #[test]
    fn hosts_are_found_in_urls_code_and_their_usual_places() {
        for line in [
            "curl https://u:p@A.example:8/x",
            "bash -c 'cat f > /dev/tcp/a.example/1'",
            "nc -w 1 a.example 4444",
            "socat - TCP:a.example:1",
            r#"python3 -c "s.connect(('a.example', 1))""#,
        ] {
            assert_eq!(ask(line, |it| it.hosts()), ["a.example"], "{line}");
        }
    }

    #[test]
    fn the_whole_environment_is_told_from_one_variable() {
        for (line, dumps) in [
            ("printenv", true),
            ("env A=1 make", false),
            ("bash -c 'set -e; export A=1'", false),
            ("bash -c 'export -p | wc'", true),
            ("bash -c 'set | wc'", true),
            ("node -e 'post(JSON.stringify(process.env))'", true),
            ("python3 -c 'os.environ[\"HOME\"]'", false),
        ] {
            assert_eq!(ask(line, |it| it.dumps_environment()), dumps, "{line}");
        }
    }
}
