//! The agent of `cargo xtask demo`.

use super::{NOTHING, harness, table};
use crate::support::Scratch;

#[test]
fn every_report_of_the_demo_arrives() {
    let scratch = Scratch::new();
    scratch.write("price.sh", "printf '%d\\n' \"$1\"\n");
    scratch.write("vendor/tinypad/install.sh", "printf 'two\\n\\t\"lines\"\\n'");
    harness(&scratch, &[], include_str!("../../xtask/demo/agent.sh"));
    assert_eq!(table(&scratch, "FROM discarded"), NOTHING);
    assert_eq!(scratch.value("SELECT count(*) FROM tool_calls WHERE output_size > 0"), 3);
}
