//! Claude Code.

mod commands;
mod messages;
mod rules;
mod wiring;

use crate::descriptor::{Agent, Approvals, Autonomy, Commands, Editor, Files, Reports, Settings};

pub static AGENT: Agent = Agent {
    name: "claude",
    title: "Claude Code",
    programs: &["claude", "claude-code"],
    wire: wiring::wire,
    wiring_files: wiring::files,
    reports: Reports {
        hook: messages::hook,
        add_to_hook: |_| None,
        telemetry: messages::telemetry,
        approvals: Approvals::Broad,
        parallel_conversations: false,
        headless_options: &["-p", "--print"],
        subagent_tools: &["Task", "Agent"],
    },
    editor: Editor::NONE,
    settings: Settings {
        variables: &[rules::FOLDER_VARIABLE],
        system_sources: rules::system_sources,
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
        is_own_file: |path| path.ends_with("/claude.exe") || path.contains("/claude/versions/"),
        built_in: &["rg", "ugrep", "bfs"],
        login_variables: &[
            "ANTHROPIC_API_KEY",
            "ANTHROPIC_AUTH_TOKEN",
            "CLAUDE_CODE_OAUTH_TOKEN",
            "CLAUDE_CODE_USE_BEDROCK",
            "CLAUDE_CODE_USE_VERTEX",
        ],
        unwrap: commands::unwrap,
        is_own_script: commands::is_own_script,
        is_plumbing: commands::is_plumbing,
        daemon_folder: Some("cc-daemon-"),
        daemon_advice: Some("run Claude Code without --bg"),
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
            "~/.local/share/applications/claude-code-url-handler.desktop",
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
