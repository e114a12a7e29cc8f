//! opencode.

mod messages;
mod rules;
mod wiring;

use agentlog_patterns::command::CommandLine;

use crate::descriptor::{Agent, Approvals, Autonomy, Commands, Editor, Files, Reports, Settings};

pub static AGENT: Agent = Agent {
    name: "opencode",
    title: "opencode",
    programs: &["opencode", "opencode.exe", "opencode-ai"],
    wire: wiring::wire,
    wiring_files: wiring::files,
    reports: Reports {
        hook: messages::hook,
        add_to_hook: |_| None,
        telemetry: |_, _, _| None,
        approvals: Approvals::Broad,
        parallel_conversations: true,
        // Its plugin says so itself.
        headless_options: &[],
        subagent_tools: &["task"],
    },
    // It does not tell the editor of a subagent's calls.
    editor: Editor { options: &["acp"], reports_itself: true, ..Editor::NONE },
    settings: Settings {
        variables: rules::VARIABLES,
        system_sources: rules::system_sources,
        user_sources: rules::user_sources,
        rules_in_file: rules::in_file,
        rules_in_arguments: rules::in_arguments,
        modes: &[(rules::APPROVING_MODE, Autonomy::Everything)],
    },
    commands: Commands { is_own_command, ..Commands::PLAIN },
    files: Files {
        logins: &["~/.local/share/opencode/auth.json", "~/.local/share/opencode/mcp-auth.json"],
        settings: &[
            "**/opencode.json",
            "**/opencode.jsonc",
            "**/.opencode",
            "**/.opencode/plugin/**",
            "**/.opencode/plugins/**",
            "**/.opencode/tool/**",
            "**/.opencode/tools/**",
            "~/.config/opencode/config.json",
            "~/.config/opencode/plugin/**",
            "~/.config/opencode/plugins/**",
            "~/.config/opencode/tool/**",
            "~/.config/opencode/tools/**",
            "/etc/opencode/**",
        ],
        orders: &[
            "~/.config/opencode/AGENTS.md",
            "~/.config/opencode/agent*/**",
            "~/.config/opencode/command*/**",
            "~/.config/opencode/skill*/**",
        ],
        state: &[
            "~/.local/share/opencode",
            "~/.local/state/opencode",
            "~/.cache/opencode",
            "~/.config/opencode",
        ],
        reads_env_file: false,
    },
};

/// After each step it copies the workspace into a repository of its own, for undoing.
fn is_own_command(line: &CommandLine) -> bool {
    let is_snapshots =
        |pair: &[String]| pair[0] == "--git-dir" && pair[1].contains("/opencode/snapshot/");
    let verb = line.subcommand().first().map_or("", String::as_str);
    let is_local = ["add", "diff-files", "gc", "ls-tree", "rm", "write-tree"].contains(&verb);
    line.program == "git"
        && (line.arguments == ["init"] || is_local && line.arguments.windows(2).any(is_snapshots))
}
