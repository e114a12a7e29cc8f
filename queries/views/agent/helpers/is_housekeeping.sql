-- Whether a command is one that agents run for themselves, to learn about their surroundings.
CREATE MACRO is_housekeeping(command) AS
regexp_full_match(command, concat(
    '(\S*/)?(',
    'git( -c \S+| -C \S+| --[\w-]+)*( (branch|cat-file|check-ignore|config|diff|for-each-ref|log',
    '|ls-files|merge-base|remote|rev-list|rev-parse|show|status|symbolic-ref|worktree list))?',
    '|rg|uname|which|command -v|getconf|lsb_release|locale|ps|pgrep|bwrap --(help|version)',
    -- In brackets, `|` is part of a pattern: a shell would refuse it there.
    ')( ([^;&|<>`$\n]|\([^\s;&<>`$]*\))*)?|env',
    -- tmux would run a format's `#(…)`.
    '|(\S*/)?tmux (show-options|display-message -p) [^;&|<>`$\n(]*'
))
-- Claude Code and Codex copy the user's shell set-up once, as they start.
OR regexp_matches(command, 'SNAPSHOT_FILE=|# Snapshot file|/shell_snapshots/');
