//! The environment variables whose values the probes record.

use agentlog_common::record::Variables;
use zerocopy::IntoBytes;

const PACKAGE_VARIABLES: [&str; 5] = [
    "npm_command",
    "npm_lifecycle_event",
    "npm_package_json",
    "npm_package_name",
    "npm_package_version",
];

/// Each makes a program load or run code that its command line does not name.
const CODE_VARIABLES: [&str; 20] = [
    "LD_PRELOAD",
    "LD_AUDIT",
    "LD_LIBRARY_PATH",
    "GCONV_PATH",
    "BASH_ENV",
    "ZDOTDIR",
    "NODE_OPTIONS",
    "NODE_PATH",
    "PYTHONSTARTUP",
    "PYTHONPATH",
    "PYTHONHOME",
    "PERL5OPT",
    "PERL5LIB",
    "RUBYOPT",
    "RUBYLIB",
    "JAVA_TOOL_OPTIONS",
    "JDK_JAVA_OPTIONS",
    "_JAVA_OPTIONS",
    "DOTNET_STARTUP_HOOKS",
    "GIT_SSH_COMMAND",
];

pub fn table() -> Variables {
    // No bytes are left under an empty mask, so an unused entry matches nothing.
    let mut table: Variables = [[[1; 3], [0; 3]]; _];
    let names = agentlog_agents::call_variables().chain(PACKAGE_VARIABLES).chain(CODE_VARIABLES);
    for (at, name) in names.enumerate() {
        let start = format!("{name}=");
        let [words, mask] = &mut table[at];
        *words = [0; 3];
        words.as_mut_bytes()[..start.len()].copy_from_slice(start.as_bytes());
        mask.as_mut_bytes()[..start.len()].fill(0xff);
    }
    table
}
