//! The Python harness that the manual offers.

use super::{NOTHING, run, table, written};
use crate::answers::alarms;
use crate::support::{Scratch, succeed};

#[test]
fn the_python_harness_reports_its_prompt_and_its_calls() {
    let scratch = Scratch::new();
    scratch.write("../harness.py", include_str!("../../examples/harness.py"));
    let command = "echo hello | tee a.txt";
    succeed(run(&scratch, &[]).args(["python3", "../harness.py", "Say hello", command]));
    assert_eq!(table(&scratch, "SELECT text FROM prompts"), ["Say hello"]);
    assert_eq!(written(&scratch, "decision, trim(output, chr(10))"), ["a.txt allowed hello id"]);
    assert_eq!(alarms(&scratch), NOTHING);
}
