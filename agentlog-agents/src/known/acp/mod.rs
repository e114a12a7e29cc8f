//! Any agent that an editor drives over the Agent Client Protocol.
//!
//! The protocol is JSON-RPC, a message to a line, on the agent's stdin and stdout. Its schema's
//! crate would refuse a whole message for one unknown value, so the few fields needed are read here.

mod call;
mod dialogue;
mod feed;

pub use self::dialogue::{Dialogue, is_editors_work};
pub use self::feed::{Entry, MAX_ENTRY, Side};
use crate::descriptor::{Agent, Approvals, Commands, Editor, Files, Reports, Settings};

/// Stands for such an agent that has no folder of its own.
pub static AGENT: Agent = Agent {
    name: "acp",
    title: "Any other agent that an editor drives over the Agent Client Protocol",
    programs: &[],
    wire: |_| {},
    wiring_files: |_| Vec::new(),
    reports: Reports {
        // Only the relay speaks for it.
        hook: |_, _| None,
        add_to_hook: |_| None,
        telemetry: |_, _, _| None,
        approvals: Approvals::Broad,
        parallel_conversations: true,
        headless_options: &[],
        subagent_tools: &[],
    },
    editor: Editor::NONE,
    settings: Settings {
        variables: &[],
        system_sources: |_| Vec::new(),
        user_sources: |_| Vec::new(),
        rules_in_file: |_, _, _| Ok(Vec::new()),
        rules_in_arguments: |_, _| Vec::new(),
        modes: &[],
    },
    commands: Commands::PLAIN,
    files: Files { logins: &[], settings: &[], orders: &[], state: &[], reads_env_file: false },
};
