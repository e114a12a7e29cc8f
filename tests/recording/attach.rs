//! `agentlog attach` and `agentlog stop`.

use serde_json::json;

use super::harness::*;
use crate::support::{AGENTLOG, Scratch, stderr, succeed, wait_until};

#[test]
fn attach_follows_a_running_tree_from_now_on() {
    let scratch = Scratch::new();
    let script =
        format!("touch before; sh -c '{PAUSE}; touch by-child' --token=FAKE123456; touch after");
    let mut tree = Running::start(scratch.command("sh").args(["-c", &script]));
    let mut bystander =
        Running::start(scratch.command("sh").args(["-c", &format!("{PAUSE}; touch unrelated")]));

    let pid = tree.child.id().to_string();
    let output = scratch.agentlog(&["attach", "--name", "late", &pid]).output().unwrap();
    assert_contains(&stderr(&output), "their earlier history is unknown");
    let id = String::from_utf8(output.stdout).unwrap();
    assert!(scratch.session().ends_with(id.trim()));
    assert_eq!(verdict(&scratch), "live");

    bystander.finish();
    tree.finish();
    assert_eq!(final_verdict(&scratch), "complete");
    let seen = ["before", "unrelated", "by-child", "after"].map(|name| has_seen(&scratch, name));
    assert_eq!(seen, [false, false, true, true]);
    assert_eq!(of_kind(&scratch, "adopt").len(), 2);
    let command = &of_kind(&scratch, "command")[0];
    assert_eq!(json!([command["attached"], command["cwd"]]), json!([true, scratch.work]));
    assert!(!json!(scratch.lines()).to_string().contains("FAKE123456"));
}

#[test]
fn the_hosts_files_are_never_taken_for_a_containers() {
    let scratch = Scratch::new();
    scratch.write("notes", "the host's notes\n");
    scratch.write(".env", "HOST_TOKEN=FAKEq7Zp2xW9mK4v\n");
    let script = format!(
        "mount -t tmpfs own \"$PWD\"; cd \"$PWD\"; {PAUSE}; echo own > notes; : > .env; cat .env; sh notes || true"
    );
    let mut tree =
        Running::start(scratch.command("unshare").args(["--mount", "sh", "-c", &script]));
    succeed(&mut scratch.agentlog(&["attach", &tree.child.id().to_string()]));
    wait_until("the workspace is copied", || !of_kind(&scratch, "snapshot").is_empty());
    tree.finish();
    assert_eq!(final_verdict(&scratch), "complete");
    assert!(has_seen(&scratch, "notes"));
    assert!(!json!(scratch.lines()).to_string().contains("HOST_TOKEN"));
    assert_eq!(
        of_kind(&scratch, "command")[0]["cwd"],
        format!("/container:agent{}", scratch.work.display())
    );
    let diff = succeed(&mut scratch.agentlog(&["diff"]));
    assert!(diff.contains("+own") && !diff.contains("host's"), "{diff}");
}

#[test]
fn an_attached_tree_can_report_to_its_recorder() {
    let scratch = Scratch::new();
    let script = format!("{PAUSE}; {AGENTLOG} grant host packages.example");
    let mut tree = Running::start(scratch.command("sh").args(["-c", &script]));
    succeed(&mut scratch.agentlog(&["attach", &tree.child.id().to_string()]));
    assert!(tree.finish().0.success(), "{}", tree.stderr.text());
    assert_eq!(final_verdict(&scratch), "complete");
    assert_eq!(scratch.value("SELECT count(*) FROM grants WHERE scope = 'packages.example'"), 1);
}

#[test]
fn attach_refuses_what_is_not_an_agents_tree() {
    let scratch = Scratch::new();
    // In a namespace of its own, so that these pids can name only the test's processes.
    for (script, advice) in [
        ("$0 attach 999", "there is no process 999"),
        ("$0 attach 1", "does not record whole machines"),
        ("sh -c '$0 attach $$; exit $?' $0", "attach from another terminal"),
    ] {
        let mut command = scratch.command("unshare");
        command.args(["--pid", "--fork", "--mount-proc", "sh", "-c"]);
        let output = command.args([&format!("{script}; exit $?"), AGENTLOG]).output().unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert_contains(&stderr(&output), advice);
    }
    assert!(sessions(&scratch).is_empty());
}

#[test]
fn stop_closes_the_ledger_and_leaves_the_command_running() {
    let scratch = Scratch::new();
    let script = format!("touch before; {PAUSE}; touch after; exit 7");
    let options = ["--name", "job", "--on-failure", "stop", "--transcript"];
    let mut running = Running::record(&scratch, &options, &script);
    succeed(&mut scratch.agentlog(&["stop", "job"]));
    assert_eq!(verdict(&scratch), "stopped");
    assert_eq!(of_kind(&scratch, "close")[0]["reason"], "stop");
    running.wait_for_message("root stopped the recording");

    assert_eq!(running.finish().0.code(), Some(7));
    assert_eq!(["before", "after"].map(|name| has_seen(&scratch, name)), [true, false]);
    wait_until("the recorder has gone", || !recorder_pids(&scratch).into_iter().any(is_running));
    let again = scratch.agentlog(&["stop", "job"]).output().unwrap();
    assert_eq!(again.status.code(), Some(1));
    assert_contains(&stderr(&again), "is not being recorded");
}
