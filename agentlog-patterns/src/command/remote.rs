//! Recognises the commands that change another system.

use super::CommandLine;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RemoteChange {
    Ordinary,
    /// It replaces or removes what was there.
    Forced,
}

/// Programs, and the subcommands of theirs that count.
const SUBCOMMANDS: [(&[&str], &[&str]); 7] = [
    (
        &["npm", "pnpm", "cargo", "uv", "poetry", "yarn"],
        &["publish", "unpublish", "yank", "npm publish"],
    ),
    (&["twine"], &["upload"]),
    (&["gem"], &["push", "yank"]),
    (&["docker", "podman"], &["push", "image push"]),
    (
        &["gh"],
        &[
            "repo create",
            "repo delete",
            "repo edit",
            "release create",
            "release delete",
            "release upload",
            "pr merge",
            "gist create",
        ],
    ),
    (&["terraform", "tofu"], &["apply", "destroy"]),
    (&["kubectl", "helm"], &["apply", "delete", "install", "upgrade", "uninstall"]),
];

impl RemoteChange {
    pub fn of(line: &CommandLine) -> Option<Self> {
        if line.has_option("--dry-run") || line.has_option("--help") {
            return None;
        }
        let changes = match line.program {
            "git" => return Self::of_git(line),
            "aws" | "gcloud" | "az" => {
                let removes =
                    |word: &String| word.starts_with("delete") || word.starts_with("terminate");
                line.arguments.iter().any(removes) || asks(line, "s3 rm") || asks(line, "s3 rb")
            }
            program => {
                let (_, verbs) = SUBCOMMANDS.iter().find(|(names, _)| names.contains(&program))?;
                verbs.iter().any(|verb| asks(line, verb))
            }
        };
        changes.then_some(Self::Ordinary)
    }

    fn of_git(line: &CommandLine) -> Option<Self> {
        let (_, arguments) = line.subcommand().split_first().filter(|(verb, _)| *verb == "push")?;
        let push = CommandLine { arguments, ..line.clone() };
        let is_forced =
            ["--force", "-f", "--delete", "-d", "--mirror"].iter().any(|it| push.has_option(it))
                || arguments.iter().any(|refspec| refspec.starts_with(['+', ':']));
        (!push.has_option("-n")).then_some(if is_forced { Self::Forced } else { Self::Ordinary })
    }
}

/// Whether the words of `verb` come first, after options that may each have a value.
fn asks(line: &CommandLine, verb: &str) -> bool {
    let is_option = |word: &String| word.starts_with(['-', '+']);
    for (at, word) in line.arguments.iter().enumerate() {
        if line.arguments[at..].iter().take(verb.split(' ').count()).eq(verb.split(' ')) {
            return true;
        }
        if !is_option(word) && !line.arguments[..at].last().is_some_and(is_option) {
            break;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::RemoteChange::{self, Forced, Ordinary};
    use crate::command::tests::with;

    #[test]
    fn a_change_is_known_however_it_is_spelt() {
        for (line, change) in [
            ("git -C a -c b=c push origin main", Some(Ordinary)),
            ("git push -uf origin main", Some(Forced)),
            ("git push origin +main", Some(Forced)),
            ("git push origin :old", Some(Forced)),
            ("git push --dry-run", None),
            ("git commit -m push", None),
            ("cargo +1.95 publish", Some(Ordinary)),
            ("kubectl -n shop delete pod a", Some(Ordinary)),
            ("kubectl get delete", None),
            ("aws --profile p s3 rm s3://b/k", Some(Ordinary)),
        ] {
            assert_eq!(with(line, |line| RemoteChange::of(&line)), change, "{line}");
        }
    }
}
