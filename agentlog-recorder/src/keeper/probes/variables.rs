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

pub fn table() -> Variables {
    // No bytes are left under an empty mask, so an unused entry matches nothing.
    let mut table: Variables = [[[1; 3], [0; 3]]; _];
    for (at, name) in agentlog_agents::call_variables().chain(PACKAGE_VARIABLES).enumerate() {
        let start = format!("{name}=");
        let [words, mask] = &mut table[at];
        *words = [0; 3];
        words.as_mut_bytes()[..start.len()].copy_from_slice(start.as_bytes());
        mask.as_mut_bytes()[..start.len()].fill(0xff);
    }
    table
}
