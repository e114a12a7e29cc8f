//! GitHub Copilot CLI.

mod journal;
mod messages;
mod rules;
mod wiring;

use crate::descriptor::{Agent, Approvals, Autonomy, Commands, Editor, Files, Reports, Settings};

pub static AGENT: Agent = Agent {
    name: "copilot",
    title: "Copilot",
    programs: &["copilot"],
    wire: wiring::wire,
    wiring_files: wiring::files,
    reports: Reports {
        hook: messages::hook,
        add_to_hook: journal::add_to,
        telemetry: |_, _, _| None,
        approvals: Approvals::Broad,
        parallel_conversations: true,
        headless_options: &["-p", "--prompt"],
        subagent_tools: &["task"],
    },
    editor: Editor { options: &["--acp"], refuser: messages::refuser, ..Editor::NONE },
    settings: Settings {
        variables: &[rules::FOLDER_VARIABLE],
        system_sources: |_| vec!["/etc/github-copilot/managed-settings.json".into()],
        user_sources: rules::user_sources,
        rules_in_file: rules::in_file,
        rules_in_arguments: rules::in_arguments,
        modes: &[
            (rules::ALL, Autonomy::Everything),
            (rules::ALL_TOOLS, Autonomy::Everything),
            (
                "https://agentclientprotocol.com/protocol/session-modes#autopilot",
                Autonomy::Everything,
            ),
        ],
    },
    commands: Commands {
        // It copies a login shell's environment before its first command.
        is_own_script: |script| script.starts_with("printf %s '__copilot_login_env_snapshot_"),
        login_variables: &["COPILOT_GITHUB_TOKEN"],
        skips_permissions: &["--allow-all-tools", "--yolo"],
        ..Commands::PLAIN
    },
    files: Files {
        // It keeps its token here when there is no keyring.
        logins: &["~/.copilot/config.json", "~/.copilot/mcp-oauth-config/**"],
        settings: &[
            "~/.copilot/settings.json",
            "~/.copilot/mcp-config.json",
            "~/.copilot/permissions-config.json",
            "~/.copilot/hooks/**",
            "~/.copilot/extensions/**",
            "~/.copilot/installed-plugins/**",
            "**/.github/copilot/settings.json",
            "**/.github/copilot/settings.local.json",
            "**/.github/hooks/**",
            "**/.github/extensions/**",
            "/etc/github-copilot/**",
        ],
        orders: &[
            "~/.copilot/copilot-instructions.md",
            "~/.copilot/agents/**",
            "~/.copilot/skills/**",
        ],
        state: &["~/.copilot", "~/.cache/copilot"],
        reads_env_file: false,
    },
};
