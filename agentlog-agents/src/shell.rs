//! Recognises shells and the hook helper from their arguments.
//!
//! `queries/views/` has the same rules as macros, for ledgers that are already sealed.

const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh", "ksh", "ash", "fish"];

pub fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The script of `sh -c SCRIPT`, wherever among the options `-c` stands.
pub fn script(argv: &[String]) -> Option<&str> {
    let (program, arguments) = argv.split_first()?;
    if !SHELLS.contains(&base_name(program)) {
        return None;
    }
    let is_c =
        |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let rest = &arguments[arguments.iter().position(is_c)?..];
    rest.iter().map(String::as_str).find(|word| !word.starts_with('-'))
}

/// The command inside a script that is Claude Code's or Gemini's wrapper for a tool call.
pub fn unwrapped(script: &str) -> Option<String> {
    let claude = || {
        let wrapper = script.split_once("&& pwd -P")?;
        let words = shell_words::split(&script[wrapper.0.find("eval ")?..]).ok()?;
        words.into_iter().nth(1)
    };
    let gemini = || {
        let body = script.strip_prefix("shopt -u ")?.split_once("' EXIT\n")?.1;
        Some(body.rsplit_once("\n)\n")?.0.to_owned())
    };
    claude().or_else(gemini)
}

/// Whether this runs `agentlog hook` or `agentlog grant`, and nothing else.
pub fn is_helper(argv: &[String]) -> bool {
    let words = match script(argv) {
        Some(text) if text.contains([';', '&', '|', '<', '>', '$', '`', '\n']) => return false,
        Some(text) => &shell_words::split(text).unwrap_or_default(),
        None => argv,
    };
    matches!(words, [program, command, ..]
        if base_name(program) == "agentlog" && (command == "hook" || command == "grant"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn argv(line: &str) -> Vec<String> {
        shell_words::split(line).unwrap()
    }

    #[test]
    fn finds_the_command_in_each_wrapper() {
        assert_eq!(script(&argv("/bin/bash -c -l 'a b'")), Some("a b"));
        assert_eq!(script(&argv("bash --norc build.sh")), None);
        let claude = r#"source s && eval 'echo '"'"'a b'"'"'' < /dev/null && pwd -P >| /tmp/c"#;
        assert_eq!(unwrapped(claude).unwrap(), "echo 'a b'");
        let gemini = "shopt -u x; f=t\n(\n  trap 'jobs -p' EXIT\n(a\n)\nb\n)\n__code=$?";
        assert_eq!(unwrapped(gemini).unwrap(), "(a\n)\nb");
    }

    #[test]
    fn a_script_that_does_more_than_run_the_hook_is_no_helper() {
        assert!(is_helper(&argv(r#"bash -lc "'/my tools/agentlog' hook codex""#)));
        assert!(!is_helper(&argv("bash -c 'agentlog hook codex < forged'")));
        assert!(!is_helper(&argv("agentlog query x")));
    }
}
