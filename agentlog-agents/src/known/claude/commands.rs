//! Knows the scripts and helpers that Claude Code puts around a command, and runs for itself.

use agentlog_patterns::command::CommandLine;
use agentlog_patterns::path::file_name;
use agentlog_patterns::shell;

const WRAPPER_END: &str = "&& pwd -P >|";
/// The sandbox quotes the wrapper once for each program that it passes through.
const MAX_LAYERS: usize = 8;

/// The wrapper ends `eval COMMAND && pwd -P >| FILE`.
pub fn unwrap(script: &str) -> Option<String> {
    let mut script = script.to_owned();
    for _ in 0..MAX_LAYERS {
        let mut commands = script.contains(WRAPPER_END).then(|| shell::commands(&script))?;
        if let [.., eval, last] = &commands[..]
            && last.words == ["pwd", "-P"]
        {
            return eval.words.get(1).filter(|_| eval.words[0] == "eval").cloned();
        }
        let mut last_words = commands.iter_mut().rev().filter_map(|it| it.words.pop());
        script = last_words.find(|word| word.contains(WRAPPER_END))?;
    }
    None
}

/// It asks a shell for its environment, and copies the user's shell set-up. A tool call's text only
/// ever stands inside the wrapper, so it cannot begin a script.
pub fn is_own_script(script: &str) -> bool {
    if let Some(command) = unwrap(script) {
        return only_lists_variables(&command);
    }
    let start = script.trim_start();
    start == "env"
        || start.starts_with("{ 'eval' 'case \":${LD_LIBRARY_PATH") && start.ends_with("} && env")
        || start.starts_with("SNAPSHOT_FILE=")
        || start.starts_with(r"\builtin echo '--- claude-code-snapshot-started ---'")
}

/// Its sandbox is tried out with a command that runs nothing but these built-ins.
fn only_lists_variables(command: &str) -> bool {
    const LISTING: [&str; 6] = ["echo", "test", "typeset", "compgen", "export", "read"];
    let lists = |command: &shell::Command| match &command.words[..] {
        [builtin, name, ..] => builtin == "builtin" && LISTING.contains(&name.as_str()),
        _ => false,
    };
    command.ends_with("claude-code-env-keys ---'") && shell::commands(command).iter().all(lists)
}

/// It tries its guard for `rm` with nothing to remove, and joins its sandbox to its proxy by socat.
pub fn is_plumbing(path: &str, line: &CommandLine) -> bool {
    let is_proxy = |address: &str, kind: &str| {
        address.strip_prefix(kind).is_some_and(|path| file_name(path).starts_with("claude-"))
    };
    match (file_name(path), line.arguments) {
        ("rm", [only]) => only == "-f" && path.contains("/rm-guard/"),
        (name, [from, to]) if name.starts_with("socat") => {
            is_proxy(from, "UNIX-LISTEN:") && to.starts_with("TCP:localhost:")
                || from.starts_with("TCP")
                    && from.contains("-LISTEN:")
                    && is_proxy(to, "UNIX-CONNECT:")
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(command: &str) -> String {
        format!("source s && eval {} < /dev/null && pwd -P >| /tmp/c", shell_words::quote(command))
    }

    #[test]
    fn finds_the_command_in_its_wrapper_and_in_its_sandbox() {
        let inside = |script: &str| shell_words::join(["bwrap", "--", "bash", "-c", script]);
        for command in ["echo 'a b'", &wrapped("ls")] {
            let script = wrapped(command);
            assert_eq!(unwrap(&script).unwrap(), command);
            assert_eq!(unwrap(&inside(&format!("socat &\n{}", inside(&script)))).unwrap(), command);
        }
    }

    #[test]
    fn a_command_cannot_pass_for_its_own_script() {
        for command in ["SNAPSHOT_FILE=x; id", "id; builtin echo '--- claude-code-env-keys ---'"] {
            assert!(!is_own_script(&wrapped(command)), "{command}");
        }
    }
}
