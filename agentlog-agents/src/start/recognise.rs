//! Tells whether a command line is an agent's own, so that options can be added to it.

use std::path::Path;

use agentlog_ledger::text::from_edited;
use agentlog_patterns::path::file_name;
use agentlog_patterns::shell;

use crate::descriptor::Agent;
use crate::{known, settings};

/// They run their first plain argument, and pass on all that follows it.
const RUNNERS: &[&str] = &["npx", "pnpx", "bunx", "node", "bun"];
/// They take plain arguments of their own before the program.
const PREFIXES: &[&str] = &["env", "timeout", "nice", "nohup"];

/// The agent, and where its own arguments begin. `program` is the file that `argv` runs, and
/// `given` is the agent that the user says is in there somewhere.
pub fn agent(
    argv: &[String],
    program: &Path,
    given: Option<&'static Agent>,
) -> Option<(&'static Agent, usize)> {
    let at = position(argv)?;
    let real = program.canonicalize().ok().filter(|_| at == 0);
    let names = [Some(&*argv[at]), real.as_deref().and_then(Path::to_str)];
    let named = |agent: &&Agent| names.iter().flatten().any(|name| agent.is_named(name));
    let found = match given {
        None => known::ALL.iter().copied().find(named),
        Some(agent) => given.filter(|_| {
            named(&agent) || real.as_deref().is_some_and(|file| stands_for(agent, file))
                // The main script of its package.
                || at > 0 && argv[at].rsplit('/').nth(1).is_some_and(|it| agent.is_named(it))
        }),
    };
    Some((found?, at + 1))
}

/// The word that names the program which does the work.
fn position(argv: &[String]) -> Option<usize> {
    let is_plain = |word: &String| !word.starts_with('-');
    let is_program = |word: &String| {
        is_plain(word) && !word.contains('=') && !word.starts_with(|it: char| it.is_ascii_digit())
    };
    Some(match file_name(argv.first()?) {
        runner if RUNNERS.contains(&runner) => argv[1..].iter().position(is_plain)? + 1,
        prefix if PREFIXES.contains(&prefix) => argv[1..].iter().position(is_program)? + 1,
        _ => 0,
    })
}

/// Whether a file is the agent under a longer name, or a script that only hands its arguments to it.
fn stands_for(agent: &Agent, file: &Path) -> bool {
    // An agent's own program is far too large to be read as a script.
    let Ok(script) = settings::read(file) else {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        return agent.programs.iter().any(|program| name.starts_with(program));
    };
    hands_on(agent, &from_edited(&script))
}

fn hands_on(agent: &Agent, script: &str) -> bool {
    let uses = ["$@", "$*", "$#", "$1", "${1", "getopts"].map(|it| script.matches(it).count());
    let is_the_agent = |command: &shell::Command| match &command.words[..] {
        [before @ .., last] => last == "$@" && before.iter().any(|word| agent.is_named(word)),
        [] => false,
    };
    uses.iter().sum::<usize>() == 1 && shell::commands(script).iter().any(is_the_agent)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_agent_behind_a_runner_and_no_launcher() {
        let known = known::ALL[0];
        for (line, start) in [
            ("NAME exec NAME", Some(1)),
            ("npx -y @maker/NAME@1.2 exec", Some(3)),
            ("env A=/x/NAME /opt/NAME exec", Some(3)),
            ("timeout 5 NAME exec", Some(3)),
            ("timeout 5 make NAME", None),
            ("python3 app.py NAME", None),
            ("npm run NAME", None),
            ("sh -c 'NAME exec'", None),
        ] {
            let argv = shell_words::split(&line.replace("NAME", known.name)).unwrap();
            for given in [None, Some(known)] {
                let found = agent(&argv, Path::new("/nowhere"), given);
                assert_eq!(found.map(|(_, start)| start), start, "{line}");
            }
        }
    }

    #[test]
    fn a_script_stands_for_the_agent_only_if_it_hands_every_argument_on() {
        let agent = known::ALL[0];
        let hands_on = |script: &str| hands_on(agent, &script.replace("NAME", agent.name));
        assert!(hands_on("#!/bin/sh\nexport A=1\nexec /opt/NAME --model m \"$@\""));
        assert!(!hands_on("cd \"$1\"; shift; NAME \"$@\""));
        assert!(!hands_on("NAME -p task; make \"$@\""));
    }
}
