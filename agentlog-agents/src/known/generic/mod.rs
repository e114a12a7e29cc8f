//! Any other harness, and what is known of the agents that have no folder of their own.

mod messages;

use std::path::Path;

use agentlog_ledger::event::authority::{Rule, Subject};

use crate::descriptor::{Agent, Approvals, Autonomy, Commands, Editor, Files, Reports, Settings};
use crate::places::Places;
use crate::settings;

pub const CALL_VARIABLE: &str = "AGENTLOG_TOOL_CALL";

pub static AGENT: Agent = Agent {
    name: "generic",
    title: "Any other harness",
    programs: &[],
    wire: |_| {},
    wiring_files: |_| Vec::new(),
    reports: Reports {
        hook: messages::hook,
        add_to_hook: |_| None,
        telemetry: |_, _, _| None,
        approvals: Approvals::Stated,
        parallel_conversations: false,
        headless_options: &[],
        subagent_tools: &[],
    },
    editor: Editor::NONE,
    settings: Settings {
        variables: &[],
        system_sources: |_| Vec::new(),
        user_sources: |places| vec![places.workspace.join(".vscode/settings.json")],
        rules_in_file: editor_rules,
        rules_in_arguments: |_, _| Vec::new(),
        modes: &[("autoApprove", Autonomy::Everything)],
    },
    commands: Commands {
        call_variable: Some(CALL_VARIABLE),
        skips_permissions: &["--trust-all-tools", "--yes-always"],
        ..Commands::PLAIN
    },
    files: Files { logins: &[], settings: &[], orders: &[], state: &[], reads_env_file: false },
};

fn editor_rules(file: &Path, text: &str, _: &Places) -> Result<Vec<Rule>, String> {
    let settings = settings::document(file, text)?;
    let keys = ["chat.tools.autoApprove", "chat.tools.global.autoApprove"];
    let approves = keys.iter().any(|key| settings[key] == true);
    Ok(Vec::from_iter(approves.then(|| Rule::setting(Subject::Mode, "autoApprove"))))
}
