//! Codex CLI.

mod messages;
mod rules;
mod wiring;

use agentlog_patterns::command::CommandLine;
use agentlog_patterns::shell;

use crate::descriptor::{Agent, Approvals, Autonomy, Commands, Editor, Files, Reports, Settings};

pub static AGENT: Agent = Agent {
    name: "codex",
    title: "Codex",
    programs: &["codex"],
    wire: wiring::wire,
    wiring_files: |_| Vec::new(),
    reports: Reports {
        hook: messages::hook,
        add_to_hook: |_| None,
        telemetry: messages::telemetry,
        approvals: Approvals::Exact,
        parallel_conversations: true,
        // Its telemetry says so itself.
        headless_options: &[],
        subagent_tools: &[],
    },
    editor: Editor::NONE,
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
        login_variables: &["CODEX_API_KEY"],
        workspace_options: &["-C", "--cd"],
        unwrap,
        is_own_script,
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

/// The wrapper restores the user's shell set-up, and ends `exec SHELL -c COMMAND`.
fn unwrap(script: &str) -> Option<String> {
    let commands = script.starts_with("__CODEX_SNAPSHOT_").then(|| shell::commands(script))?;
    let (exec, words) = commands.last()?.words.split_first()?;
    CommandLine::of_words(words).shell_script().filter(|_| exec == "exec").map(str::to_owned)
}

/// As it starts, it prints the user's shell set-up, saves that, and checks that it loads.
fn is_own_script(script: &str) -> bool {
    let checks = script.strip_prefix("set -e; . ").is_some_and(|file| {
        file.contains("/shell_snapshots/")
            && shell::sole_command(file).is_some_and(|it| it.len() == 1)
    });
    checks || script.contains("echo '# Snapshot file'\n") && script.contains("__codex_snapshot_")
}

#[cfg(test)]
mod tests {
    #[test]
    fn its_daemon_is_known_by_its_socket() {
        assert!(crate::is_daemon_socket("/home/dev/.codex/app-server-control/app-server.sock"));
    }
}
