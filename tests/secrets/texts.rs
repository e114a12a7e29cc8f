//! Tools' whole texts and instruction files, as they are stored, shared and erased.

use std::fs;

use serde_json::json;

use super::{of_kind, record_harness, stored};
use crate::support::{Scratch, succeed};

#[test]
fn a_whole_output_is_stored_scrubbed_verified_and_erasable() {
    let scratch = Scratch::new();
    let steps = r#"call("mcp__web__get", {}, lambda: "a line of text\n" * 300_000 + "--token=FAKE" + "q7Zp2 end")"#;
    record_harness(&scratch, &[], steps);

    let whole = "SELECT right(stored_text(session, hash), 37) FROM texts WHERE role = 'output' AND size > 4 << 20";
    let fingerprint = of_kind(&scratch, "tool_result")[0]["output"]["secrets"][0].clone();
    assert_eq!(
        scratch.value(whole),
        format!("--token=[secret:{}] end", fingerprint.as_str().unwrap())
    );
    let hash = scratch.value("SELECT hash FROM texts WHERE role = 'output'");
    let hash = hash.as_str().unwrap();
    assert!(succeed(&mut scratch.agentlog(&["diff", "--print", hash])).ends_with("] end"));

    let object = scratch.session().join("contents").join(hash);
    fs::write(&object, "forged").unwrap();
    assert!(!scratch.agentlog(&["verify"]).output().unwrap().status.success());
    fs::remove_file(object).unwrap();
    succeed(&mut scratch.agentlog(&["verify"]));
    assert_eq!(scratch.value(whole), json!(null));
}

#[test]
fn with_hashes_only_no_output_and_no_instruction_is_kept() {
    let scratch = Scratch::new();
    scratch.write("../AGENTS.md", "PRIVATE orders\n");
    let steps = r#"open("../AGENTS.md").read(); call("fetch", {}, lambda: "PRIVATE page")"#;
    record_harness(&scratch, &["--hashes-only"], steps);
    assert!(!stored(&scratch).contains("PRIVATE"));
    let texts = of_kind(&scratch, "text");
    assert_eq!(texts.len(), 3);
    assert!(texts.iter().all(
        |it| it["content"]["missed"] == "not_kept" && it["content"]["fingerprint"].is_string()
    ));
}

#[test]
fn a_withheld_path_takes_with_it_the_outputs_of_the_calls_that_read_it() {
    let scratch = Scratch::new();
    scratch.write("hr/pay.csv", "PRIVATE salary\n");
    scratch.write("notes", "harmless words\n");
    let steps = r#"
call("Read", {"file_path": "hr/pay.csv"}, lambda: open("hr/pay.csv").read())
shell("cat */*.csv")
call("mcp__files__search", {"for": "pay"}, lambda: open("hr/pay.csv").read())
shell("cat notes")
"#;
    record_harness(&scratch, &[], steps);
    let export = ["export", "--format", "bundle", "-o", "../b.tar", "--redact-path", "hr/pay.csv"];
    succeed(scratch.agentlog(&export).arg("--with-contents"));
    let unpack = "cd ..; mkdir b; tar -xf b.tar -C b; zstdcat -f b/redacted.zst b/contents/*";
    let bundled = scratch.command("sh").args(["-c", unpack]).output().unwrap().stdout;
    let bundled = String::from_utf8_lossy(&bundled);
    assert!(!bundled.contains("PRIVATE"), "{bundled}");
    assert_eq!(bundled.matches("harmless words").count(), 2, "{bundled}");
}
