//! All that is particular to one agent, as one value.

use std::fs;
use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::Rule;
use agentlog_ledger::event::claim::Approver;
use agentlog_patterns::command::{CommandLine, script_stem};
use agentlog_patterns::path::file_name;
use serde::Serialize;
use serde_json::Value;

use crate::places::Places;
use crate::reader::{Batch, Reader};
use crate::settings::{is_folder, is_rule_file};
use crate::wiring::{Wiring, WiringFile};

const MAX_FILES_IN_FOLDER: usize = 64;

pub struct Agent {
    /// In the ledger and on the command line.
    pub name: &'static str,
    pub title: &'static str,
    /// The names of its program and its package.
    pub programs: &'static [&'static str],
    /// Sets one run up to report. Without arguments, it sets up whatever a launcher may start.
    pub wire: fn(&mut Wiring),
    /// The files that its wiring names, given the path of `agentlog`. The recorder keeps them in
    /// the store's `wiring` folder, where only root can change them.
    pub wiring_files: fn(&Path) -> Vec<WiringFile>,
    pub reports: Reports,
    pub editor: Editor,
    pub settings: Settings,
    pub commands: Commands,
    pub files: Files,
}

/// How an editor drives it, over the Agent Client Protocol.
pub struct Editor {
    /// The subcommands or options with which it speaks the protocol.
    pub options: &'static [&'static str],
    /// Its hooks go on telling of its calls then, and say more than the protocol does.
    pub reports_itself: bool,
    /// What refused a call without asking, going by the failed call's raw output.
    pub refuser: fn(&Value) -> Option<Approver>,
}

impl Editor {
    pub const NONE: Self = Self { options: &[], reports_itself: false, refuser: |_| None };
}

/// How its messages are read, and how far they go.
pub struct Reports {
    /// `None` means malformed. An event that is merely unknown says nothing.
    pub hook: fn(&Value, Reader) -> Option<Batch>,
    /// Runs in the hook's process, and returns the message with more that only that can find out.
    pub add_to_hook: fn(&[u8]) -> Option<Vec<u8>>,
    /// Takes a log record's name and attributes. `None` means that it is another agent's.
    pub telemetry: fn(&str, &Value, Reader) -> Option<Batch>,
    pub approvals: Approvals,
    /// It runs conversations side by side, each in a mode of its own.
    pub parallel_conversations: bool,
    /// The options with which it takes one prompt and asks nothing.
    pub headless_options: &'static [&'static str],
    /// The tools whose calls only span those that a subagent makes.
    pub subagent_tools: &'static [&'static str],
}

/// How much an agent's decisions say of who made them.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Approvals {
    /// A harness says all that there is to say, so nothing is inferred. It may ask a person by
    /// other means than a terminal, and need not run its commands through a shell.
    Stated,
    /// A decision tells a person's from the agent's own. With no person there, it was the agent's.
    Exact,
    /// A decision can say "automatic", and leave a rule or a mode to be inferred.
    Broad,
    /// A decision to allow names nobody.
    Anonymous,
}

pub struct Settings {
    /// The variables that move its folders or its files.
    pub variables: &'static [&'static str],
    /// The administrator's and the user's files and folders of rule files, the weakest first.
    pub system_sources: fn(&Places) -> Vec<PathBuf>,
    pub user_sources: fn(&Places) -> Vec<PathBuf>,
    /// Takes a file's path and text. An error never quotes the file, which could hold a secret.
    pub rules_in_file: fn(&Path, &str, &Places) -> Result<Vec<Rule>, String>,
    pub rules_in_arguments: fn(&[String], &Places) -> Vec<Rule>,
    /// Its modes and sandboxes, other than those that ask before each change.
    pub modes: &'static [(&'static str, Autonomy)],
}

/// How much a mode or a sandbox lets an agent do unasked. Asking before each change ranks 1.
#[derive(Clone, Copy)]
pub enum Autonomy {
    Restricted = 0,
    Edits = 2,
    Everything = 3,
}

/// How it is started, and how it runs commands.
pub struct Commands {
    /// Whether this is its program's file, where the name does not say so.
    pub is_own_file: fn(&str) -> bool,
    /// The programs that its own file acts as, when it is started under their names.
    pub built_in: &'static [&'static str],
    /// The variables that log it in. One that is set shows that a launcher may start it.
    pub login_variables: &'static [&'static str],
    /// The options that move its workspace.
    pub workspace_options: &'static [&'static str],
    /// The command inside the script that it wraps around a tool call's.
    pub unwrap: fn(&str) -> Option<String>,
    /// The variable in which a tool call's processes get the call's id.
    pub call_variable: Option<&'static str>,
    /// Whether a whole shell script looks like one that it runs for itself. Only what the script
    /// then does can confirm that.
    pub is_own_script: fn(&str) -> bool,
    /// Whether it runs this file with these arguments around a tool call, as its sandbox's proxy.
    pub is_plumbing: fn(&str, &CommandLine) -> bool,
    /// Whether it runs this command for itself.
    pub is_own_command: fn(&CommandLine) -> bool,
    /// The options that turn its permission checks off, each with its value after a space.
    pub skips_permissions: &'static [&'static str],
    /// How the folder of its daemon's socket begins, if not with its name.
    pub daemon_folder: Option<&'static str>,
    /// What to do about its daemon, other than stopping it.
    pub daemon_advice: Option<&'static str>,
}

/// Its own files, as patterns.
pub struct Files {
    pub logins: &'static [&'static str],
    /// What decides what it runs unasked.
    pub settings: &'static [&'static str],
    /// What it takes orders from in later sessions: its memory, skills and commands.
    pub orders: &'static [&'static str],
    /// What it writes to as it works, with all below.
    pub state: &'static [&'static str],
    /// It loads a project's `.env` when it starts.
    pub reads_env_file: bool,
}

impl Commands {
    pub const PLAIN: Self = Self {
        is_own_file: |_| false,
        built_in: &[],
        login_variables: &[],
        workspace_options: &[],
        unwrap: |_| None,
        call_variable: None,
        is_own_script: |_| false,
        is_plumbing: |_, _| false,
        is_own_command: |_| false,
        skips_permissions: &[],
        daemon_folder: None,
        daemon_advice: None,
    };
}

impl Agent {
    /// Whether a path, a program's name or an npm package is this agent.
    pub fn is_named(&self, word: &str) -> bool {
        let name = file_name(word).split('@').next().unwrap_or_default();
        self.programs.contains(&script_stem(name).unwrap_or(name))
            || (self.commands.is_own_file)(word)
    }

    pub fn sources(&self, places: &Places, system_wide: bool) -> Vec<PathBuf> {
        let system = system_wide.then(|| (self.settings.system_sources)(places));
        system.into_iter().flatten().chain((self.settings.user_sources)(places)).collect()
    }

    /// `sources`, with each folder replaced by the rule files now in it.
    pub fn settings_files(&self, places: &Places, system_wide: bool) -> Vec<PathBuf> {
        let expand = |source: PathBuf| {
            if !is_folder(&source) {
                return vec![source];
            }
            let entries = fs::read_dir(source).into_iter().flatten().flatten().map(|it| it.path());
            let mut files: Vec<_> =
                entries.filter(|file| is_rule_file(file)).take(MAX_FILES_IN_FOLDER).collect();
            files.sort();
            files
        };
        self.sources(places, system_wide).into_iter().flat_map(expand).collect()
    }
}

impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}
