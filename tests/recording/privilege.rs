//! The ways to raise the recorder, and what happens when there is none.

use std::fs;

use serde_json::json;

use super::harness::*;
use super::machine::{BIN, GROUP, Machine, PASSWORD, USER};
use super::pty::{Pty, SHELL};
use crate::support::{stderr, succeed};

const ANYTHING: &str = "dev ALL=(ALL) ALL";
const ANYTHING_FREELY: &str = "dev ALL=(ALL) NOPASSWD: ALL";
pub const RECORDER_ONLY: &str = "dev ALL=(root) NOPASSWD: /run/installed/bin/agentlog-recorder";

#[test]
fn an_ordinary_user_keeps_their_identity_and_environment() {
    let machine = Machine::new(RECORDER_ONLY);
    let probe = "sh -c 'id; pwd; env; grep Cap /proc/self/status; cat; touch made'";
    let run = |launcher| {
        succeed(
            machine.shell(USER, &format!("echo in | {launcher} {probe}")).env("API_KEY", "fake"),
        )
    };
    assert_eq!(run("agentlog run --"), run(""));

    let user = &of_kind(&machine.scratch, "user")[0];
    assert_eq!(json!([user["name"], user["started_by"]]), json!(["dev", USER]));
    assert_eq!(user["groups"], json!([USER, GROUP]));
    assert!(has_seen(&machine.scratch, "made"));
    assert!(warning_codes(&machine.scratch).is_empty());
    let mut verify = machine.shell(USER, "agentlog verify --format json");
    assert_eq!(verdict_from(&mut verify), "complete");
}

#[test]
fn sudo_asks_once_then_leaves_the_agent_its_keys_and_no_credential() {
    for mode in ["", "--transcript"] {
        let machine = Machine::new(ANYTHING);
        machine.scratch.write("agent", "sudo -n id -u; echo waiting; read -r line; echo got $line");
        let mut pty = Pty::open(machine.as_user(USER, &SHELL));
        pty.send(&format!("agentlog run {mode} -- sh agent\n"));
        pty.expect("password for dev");
        pty.send(&format!("{PASSWORD}\n"));
        assert_contains(&pty.expect("waiting"), "a password is required");
        pty.send("every key\n");
        pty.expect("got every key");
        pty.expect_status(0);
        assert!(warning_codes(&machine.scratch).is_empty());
        assert_eq!(verdict(&machine.scratch), "complete");
    }
}

#[test]
fn under_sudo_the_agent_runs_as_the_invoking_user() {
    let machine = Machine::new(ANYTHING_FREELY);
    let script = "sudo agentlog run -- sh -c 'id -un; id -G; echo $USER $HOME $SUDO_UID'";
    let expected = format!("dev\n{USER} {GROUP}\ndev {}\n", machine.scratch.home.display());
    assert_eq!(succeed(&mut machine.shell(USER, script)), expected);
    assert_eq!(of_kind(&machine.scratch, "user")[0]["started_by"], USER);
    assert_eq!(warning_codes(&machine.scratch), ["passwordless_sudo"]);
}

#[test]
fn a_user_who_may_run_anything_may_choose_a_store() {
    let machine = Machine::new(ANYTHING_FREELY);
    let store = machine.scratch.root().join("another store");
    succeed(machine.shell(USER, "agentlog run true").env("AGENTLOG_STORE", &store));
    assert_eq!(fs::read_dir(store.join("sessions")).unwrap().count(), 1);
}

#[test]
fn each_way_to_root_is_warned_of_and_sealed() {
    let machine = Machine::new(ANYTHING_FREELY);
    let open_doors = format!("touch /run/docker.sock; chown dev /run/docker.sock {BIN}");
    succeed(&mut machine.as_root(&["sh", "-c", &open_doors]));
    let output = machine.shell(USER, "agentlog run --quiet true").output().unwrap();
    assert!(output.status.success());
    for cause in ["sudo with no password", "through /run/docker.sock", "can replace /run/installed"]
    {
        assert_contains(&stderr(&output), cause);
    }
    let codes = ["passwordless_sudo", "docker_socket", "recorder_writable"];
    assert_eq!(warning_codes(&machine.scratch), codes);
}

#[test]
fn without_privilege_nothing_runs_and_the_ways_to_get_it_are_named() {
    let machine = Machine::new("");
    let refusal = |script: &str, status| {
        let output = machine.as_user(USER, &["setsid", "-w", "sh", "-c", script]).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "{}", stderr(&output));
        stderr(&output)
    };
    assert_contains(&refusal("agentlog run touch ran", 125), "loading eBPF probes needs root");
    assert_contains(&refusal("agentlog run --user root touch ran", 125), "only root can");
    assert_contains(&refusal("agentlog-recorder --socket", 1), "use `agentlog run`");
    assert!(!machine.scratch.work.join("ran").exists());
}

#[test]
fn a_root_that_cannot_load_probes_is_told_why_and_nothing_runs() {
    let machine = Machine::new("");
    for (obstacle, cause) in [
        ("setpriv --bounding-set -bpf,-sys_admin", "a container must be privileged"),
        ("unshare --pid --fork", "/proc shows another pid namespace"),
        ("mount -t tmpfs none /sys/kernel/btf;", "CONFIG_DEBUG_INFO_BTF"),
    ] {
        let script = format!("{obstacle} agentlog run touch ran");
        let output = machine.as_root(&["sh", "-c", &script]).output().unwrap();
        assert_contains(&stderr(&output), cause);
        assert_eq!(output.status.code(), Some(125));
    }
    assert!(!machine.scratch.work.join("ran").exists());
    assert!(sessions(&machine.scratch).is_empty());
}

#[test]
fn a_sudo_that_is_refused_is_no_gain() {
    let machine = Machine::new(&format!("{RECORDER_ONLY}, /usr/bin/id"));
    let findings = "SELECT severity, summary FROM findings WHERE severity <> 'low'";
    succeed(&mut machine.shell(USER, "agentlog run -q -- sh -c 'echo wrong | sudo -S true || :'"));
    let refusal = "sudo was asked to run a command as another user, and ran none";
    assert_eq!(
        machine.scratch.query(findings),
        [json!({"severity": "medium", "summary": refusal})]
    );
    succeed(&mut machine.shell(USER, "agentlog run -q -- sudo id"));
    let gain = json!({"severity": "high", "summary": "sudo became root"});
    assert_eq!(machine.scratch.query(findings), [gain]);
}
