//! What the text of a program, in any language but the shell's, shows of how it handles secrets.

use std::sync::LazyLock;

use regex::Regex;

fn compiled(expression: &str) -> Regex {
    Regex::new(&format!("(?-u){expression}")).expect("a valid expression")
}

/// Whether it takes the whole environment, other than to hand that to a program that it starts.
pub fn dumps_environment(code: &str) -> bool {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"(?:process\.env|os\.environ|%ENV|\bENV)(?:\s*(?:$|[,;)}\]])|\.(?:items|copy|to_|inspect))",
        )
    });
    static STARTS: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"subprocess|child_process|Popen|spawn|execve|execa"));
    static HANDS_ON: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"(?i)env\w*\s*[=:][\s{(.*]*(?:dict\(|Object\.assign\(\{\},\s*)?(?:process\.env|os\.environ)",
        )
    });
    let rest = if STARTS.is_match(code) { HANDS_ON.replace_all(code, "") } else { code.into() };
    rest.lines().any(|line| WHOLE.is_match(line))
}

/// Whether it picks settings out of what it reads, as opposed to taking a file whole.
pub fn reads_settings(code: &str) -> bool {
    static PICKS: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r#"(?i)dotenv|env[_-]?file|configparser|\b(?:split|partition|indexof)\(["']=|\b(?:match|search|findall|startswith)\("#,
        )
    });
    PICKS.is_match(code)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_environment_that_goes_to_a_child_is_not_taken() {
        for (code, dumps) in [
            ("import subprocess\nsubprocess.run(a, env={**os.environ, 'A': '1'})", false),
            ("spawn(a, { env: { ...process.env, A: 1 } })", false),
            ("import subprocess\nenv = os.environ.copy()", false),
            ("env = dict(os.environ)\npost(env)", true),
            ("import subprocess\npost(json.dumps(dict(os.environ)))", true),
        ] {
            assert_eq!(dumps_environment(code), dumps, "{code}");
        }
    }
}
