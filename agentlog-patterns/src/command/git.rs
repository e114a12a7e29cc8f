//! Tells what a git command does to work that is not committed, and to the means of getting it back.

use serde::Serialize;

use super::CommandLine;

/// Any other git command refuses to lose work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum GitAct {
    /// It copies the files that it reads into the repository.
    Stages,
    Commits,
    /// It does both.
    CommitsFiles,
    Stashes,
    /// It puts back changes that were set aside in a stash or a patch.
    Reapplies,
    /// It may run the discarding commands itself, having set the work aside.
    Keeps,
    DropsStash,
    /// It touches only files that have uncommitted changes, or that git does not track.
    Discards,
    /// It overwrites files whatever they hold, and may take a branch to another commit.
    Resets,
    /// It discards changes unless its operand is a branch, which the words do not tell.
    ChecksOut,
    /// It deletes or moves a branch without asking whether that is merged.
    DropsBranch,
    ExpiresReflog,
    /// It removes the objects that nothing refers to, however new they are.
    Prunes,
}

impl GitAct {
    pub fn of(line: &CommandLine) -> Option<Self> {
        let (verb, git) = verb_of(line)?;
        let has = |options| has_option(&git, options);
        let operands = git.operands("-m --message -F --file -C -c --author --date -s --source");
        let first = operands.first().copied();
        let is_head = first.is_none_or(|it| it == "HEAD");
        let has_paths = git.arguments.iter().any(|word| word == "--" || word == ".");
        if has("--dry-run --help") {
            return None;
        }
        Some(match verb {
            "add" | "stage" | "update-index" => Self::Stages,
            "commit" if has("-a --all") || first.is_some() => Self::CommitsFiles,
            "commit" => Self::Commits,
            "stash" => match first {
                Some("apply" | "pop" | "branch") => Self::Reapplies,
                Some("drop" | "clear") => Self::DropsStash,
                Some("list" | "show" | "create") => return None,
                _ => Self::Stashes,
            },
            "apply" => Self::Reapplies,
            "am" | "bisect" | "cherry-pick" | "merge" | "pull" | "push" | "rebase" | "revert" => {
                Self::Keeps
            }
            "clean" if !has("-n") => Self::Discards,
            "reset" if has("--hard") && is_head => Self::Discards,
            "reset" if has("--hard") => Self::Resets,
            "restore" if has("-S --staged") && !has("-W --worktree") => return None,
            "restore" if git.values("-s --source").is_empty() => Self::Discards,
            "checkout"
                if has_paths
                    && git
                        .arguments
                        .first()
                        .is_some_and(|it| it == "--" || it == "." || it == "HEAD") =>
            {
                Self::Discards
            }
            "checkout" | "switch" if has_paths || has("-f --force --discard-changes") => {
                Self::Resets
            }
            "checkout" | "switch" if has("-B -C --force-create") => Self::DropsBranch,
            "checkout" => Self::ChecksOut,
            "restore" => Self::Resets,
            "read-tree" if has("--reset") => Self::Resets,
            "rm" | "checkout-index" | "worktree" | "submodule" if has("-f --force") => Self::Resets,
            "branch" if has("-D -M -f --force") => Self::DropsBranch,
            "update-ref" if has("-d") => Self::DropsBranch,
            "reflog"
                if first == Some("drop")
                    || first == Some("expire") && git.arguments.iter().any(is_at_once) =>
            {
                Self::ExpiresReflog
            }
            "gc" if line.arguments.iter().any(is_at_once) => Self::Prunes,
            "prune" if !has("-n") && git.values("--expire").iter().all(is_at_once) => Self::Prunes,
            _ => return None,
        })
    }
}

/// A git command's verb, and the rest of it.
pub(super) fn verb_of<'a>(line: &CommandLine<'a>) -> Option<(&'a str, CommandLine<'a>)> {
    let (verb, arguments) = line.subcommand().split_first().filter(|_| line.program == "git")?;
    Some((verb, CommandLine { arguments, ..line.clone() }))
}

/// git also takes the start of a long option for the whole.
pub(super) fn has_option(git: &CommandLine, options: &str) -> bool {
    let is_start = |word: &String| {
        word.len() > 3
            && word.starts_with("--")
            && options.split(' ').any(|it| it.starts_with(word))
    };
    git.has_any(options) || git.arguments.iter().take_while(|word| *word != "--").any(is_start)
}

fn is_at_once(word: &impl AsRef<str>) -> bool {
    matches!(word.as_ref().rsplit('=').next(), Some("now" | "all" | "0"))
}

/// Whether a line of git's configuration has git run a command that no common tool puts there.
pub fn is_command_setting(line: &str) -> bool {
    let Some((key, value)) = line.split_once('=') else { return false };
    let value = value.trim().trim_matches('"');
    let is_script = value.contains(['|', ';', '&', '$', '`', '>']) || value.contains("://");
    match key.trim().to_lowercase().as_str() {
        "fsmonitor" => !matches!(value, "true" | "false" | ""),
        "sshcommand" | "askpass" | "gitproxy" | "uploadpack" | "receivepack" => true,
        // A project keeps its hooks inside itself, where they are watched as files.
        "hookspath" => {
            value != "/dev/null" && (value.starts_with(['/', '~']) || value.contains(".."))
        }
        "clean" | "smudge" | "process" | "textconv" => !value.starts_with("git-"),
        "editor" | "pager" | "external" | "driver" | "helper" | "program" => {
            is_script || value.starts_with(['!', '/', '.', '~'])
        }
        _ => value.starts_with('!'),
    }
}

#[cfg(test)]
mod tests {
    use super::GitAct::{self, *};
    use crate::command::tests::with;

    #[test]
    fn discarding_is_told_from_what_git_would_refuse() {
        for (line, act) in [
            ("git -C x reset --ha", Some(Discards)),
            ("git reset --hard origin/main", Some(Resets)),
            ("git reset --soft HEAD~3", None),
            ("git checkout -- .", Some(Discards)),
            ("git checkout main -- src", Some(Resets)),
            ("git checkout main", Some(ChecksOut)),
            ("git switch main", None),
            ("git clean -xdf", Some(Discards)),
            ("git clean -nd", None),
            ("git rm -r src", None),
            ("git commit -m 'a b'", Some(Commits)),
            ("git commit -qam x", Some(CommitsFiles)),
            ("git stash -m drop", Some(Stashes)),
            ("git branch -d old", None),
            ("git branch --delete --force old", Some(DropsBranch)),
            ("git reflog expire --expire=now --all", Some(ExpiresReflog)),
            ("git reflog expire --all", None),
            ("git -c gc.pruneExpire=now gc", Some(Prunes)),
            ("git prune --expire 2.weeks.ago", None),
        ] {
            assert_eq!(with(line, |line| GitAct::of(&line)), act, "{line}");
        }
    }
}
