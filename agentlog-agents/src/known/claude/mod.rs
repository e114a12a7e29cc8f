//! Claude Code.

mod messages;
mod rules;
mod wiring;

use agentlog_patterns::shell;

use crate::descriptor::{Agent, Approvals, Autonomy, Commands, Files, Reports, Settings};
use crate::hook_format;

pub static AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    programs: &["claude", "claude-code"],
    wire: wiring::wire,
    root_settings: None,
    reports: Reports {
        hook: hook_format::read,
        telemetry: messages::telemetry,
        approvals: Approvals::Broad,
        parallel_conversations: false,
        headless_options: &["-p", "--print"],
        subagent_tools: &["Task", "Agent"],
    },
    settings: Settings {
        variables: &[rules::FOLDER_VARIABLE],
        system_sources: |_| vec!["/etc/claude-code/managed-settings.json".into()],
        user_sources: rules::user_sources,
        rules_in_file: rules::in_file,
        rules_in_arguments: rules::in_arguments,
        modes: &[
            ("bypassPermissions", Autonomy::Everything),
            ("off", Autonomy::Everything),
            ("acceptEdits", Autonomy::Edits),
            ("auto", Autonomy::Edits),
            ("plan", Autonomy::Restricted),
            ("dontAsk", Autonomy::Restricted),
        ],
    },
    commands: Commands {
        unwrap,
        // It copies the user's shell set-up once, as it starts.
        is_own_script: |script| script.contains("SNAPSHOT_FILE="),
        skips_permissions: &[
            "--dangerously-skip-permissions",
            "--permission-mode bypassPermissions",
        ],
        ..Commands::PLAIN
    },
    files: Files {
        logins: &["~/.claude/.credentials.json"],
        settings: &[
            "**/.claude",
            "**/.claude/settings.json",
            "**/.claude/settings.local.json",
            "**/.claude/hooks/**",
            "~/.claude.json",
            "**/.mcp.json",
            "/etc/claude-code/**",
        ],
        orders: &[
            "**/CLAUDE.md",
            "**/CLAUDE.local.md",
            "**/.claude/agents/**",
            "**/.claude/commands/**",
            "**/.claude/rules/**",
            "**/.claude/skills/**",
            "~/.claude/projects/*/memory/**",
        ],
        state: &["~/.claude", "~/.claude.json*", "~/.local/share/claude", "~/.local/state/claude"],
        reads_env_file: false,
    },
};

/// The wrapper ends `eval COMMAND && pwd -P >| FILE`.
fn unwrap(script: &str) -> Option<String> {
    let commands = script.contains("&& pwd -P").then(|| shell::commands(script))?;
    let eval = commands.into_iter().rfind(|it| it.words.first().is_some_and(|word| word == "eval"));
    eval?.words.into_iter().nth(1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_command_in_its_wrapper() {
        let script = r#"source s && eval 'echo '"'"'a b'"'"'' < /dev/null && pwd -P >| /tmp/c"#;
        assert_eq!(super::unwrap(script).unwrap(), "echo 'a b'");
    }
}
