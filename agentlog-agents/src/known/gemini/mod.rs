//! Gemini CLI.

mod messages;
mod rules;
mod wiring;

use crate::descriptor::{Agent, Approvals, Autonomy, Commands, Editor, Files, Reports, Settings};

pub static AGENT: Agent = Agent {
    name: "gemini",
    title: "Gemini",
    programs: &["gemini", "gemini-cli"],
    wire: wiring::wire,
    wiring_files: wiring::files,
    reports: Reports {
        hook: messages::hook,
        add_to_hook: |_| None,
        telemetry: messages::telemetry,
        approvals: Approvals::Anonymous,
        parallel_conversations: false,
        headless_options: &["-p", "--prompt"],
        subagent_tools: &[],
    },
    editor: Editor { options: &["--acp", "--experimental-acp"], ..Editor::NONE },
    settings: Settings {
        variables: &[rules::HOME_VARIABLE, rules::SYSTEM_VARIABLE, rules::DEFAULTS_VARIABLE],
        system_sources: rules::system_sources,
        user_sources: rules::user_sources,
        rules_in_file: rules::in_file,
        rules_in_arguments: rules::in_arguments,
        modes: &[
            ("yolo", Autonomy::Everything),
            ("off", Autonomy::Everything),
            ("auto_edit", Autonomy::Edits),
            ("autoEdit", Autonomy::Edits),
            ("plan", Autonomy::Restricted),
        ],
    },
    commands: Commands {
        login_variables: &["GEMINI_API_KEY"],
        unwrap,
        skips_permissions: &["--yolo", "--approval-mode yolo"],
        ..Commands::PLAIN
    },
    files: Files {
        logins: &["~/.gemini/oauth_creds.json"],
        settings: &[
            "**/.gemini",
            "**/.gemini/settings.json",
            "**/.gemini/policies/**",
            "~/.gemini/trustedFolders.json",
            "/etc/gemini-cli/**",
        ],
        orders: &[
            "**/GEMINI.md",
            "**/.gemini/commands/**",
            "**/.gemini/extensions/**",
            "**/.gemini/skills/**",
        ],
        state: &["~/.gemini"],
        reads_env_file: true,
    },
};

/// The command stands unquoted, on lines of its own, in a subshell after a trap.
fn unwrap(script: &str) -> Option<String> {
    let body = script.strip_prefix("shopt -u ")?.split_once("' EXIT\n")?.1;
    Some(body.rsplit_once("\n)\n")?.0.to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn finds_the_command_in_its_wrapper() {
        let script = "shopt -u x; f=t\n(\n  trap 'jobs -p' EXIT\n(a\n)\nb\n)\n__code=$?";
        assert_eq!(super::unwrap(script).unwrap(), "(a\n)\nb");
    }
}
