//! Codex CLI.

mod messages;
mod rules;
mod wiring;

use crate::descriptor::{Agent, Approvals, Autonomy, Commands, Files, Reports, Settings};

pub static AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    programs: &["codex"],
    wire: wiring::wire,
    root_settings: None,
    reports: Reports {
        hook: messages::hook,
        telemetry: messages::telemetry,
        approvals: Approvals::Exact,
        parallel_conversations: true,
        // Its telemetry says so itself.
        headless_options: &[],
        subagent_tools: &[],
    },
    settings: Settings {
        variables: &[rules::FOLDER_VARIABLE],
        system_sources: |_| vec!["/etc/codex/config.toml".into()],
        user_sources: rules::user_sources,
        rules_in_file: rules::in_file,
        rules_in_arguments: rules::in_arguments,
        modes: &[
            ("never", Autonomy::Everything),
            ("danger-full-access", Autonomy::Everything),
            ("on-failure", Autonomy::Edits),
            ("untrusted", Autonomy::Restricted),
            ("read-only", Autonomy::Restricted),
        ],
    },
    commands: Commands {
        call_variable: Some("CODEX_TOOL_CALL_ID"),
        // It copies the user's shell set-up once, as it starts.
        is_own_script: |script| {
            script.contains("# Snapshot file") || script.contains("/shell_snapshots/")
        },
        skips_permissions: &[
            "--dangerously-bypass-approvals-and-sandbox",
            "--yolo",
            "--sandbox danger-full-access",
            "-s danger-full-access",
        ],
        daemon_advice: Some("give Codex --no-daemon"),
        ..Commands::PLAIN
    },
    files: Files {
        logins: &["~/.codex/auth.json"],
        settings: &[
            "**/.codex",
            "**/.codex/config.toml",
            "**/.codex/hooks.json",
            "**/.codex/rules/**",
            "/etc/codex/**",
        ],
        orders: &["**/AGENTS.override.md", "**/.codex/prompts/**", "**/.codex/skills/**"],
        state: &["~/.codex"],
        reads_env_file: true,
    },
};

#[cfg(test)]
mod tests {
    #[test]
    fn its_daemon_is_known_by_its_socket() {
        assert!(crate::is_daemon_socket("/home/dev/.codex/app-server-control/app-server.sock"));
    }
}
