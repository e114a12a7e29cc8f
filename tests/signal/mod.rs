//! The corpus of ordinary jobs and incidents. Only its quick cases run here: see `README.md`.

use crate::support::{AGENTLOG, Scratch, stderr, stdout};

const RIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/signal/rig");

#[test]
fn the_quick_cases_pass() {
    let scratch = Scratch::new();
    let mut rig = scratch.command("python3");
    rig.args(["-B", RIG, "--quick", "--agentlog", AGENTLOG, "--tools", env!("AGENTLOG_TOOLS")]);
    let output = rig.output().expect("start python3");
    assert!(output.status.success(), "{}{}", stdout(&output), stderr(&output));
}
