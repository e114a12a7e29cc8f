//! A machine that has doas and no sudo.

use super::harness::*;
use super::machine::{Machine, PASSWORD, USER};
use super::pty::{Pty, SHELL};
use crate::support::{stderr, succeed};

fn machine(rule: &str) -> Machine {
    const SET_UP: &str = r#"
        mount --bind /dev/null /usr/bin/sudo
        printf '%s\n' "$0" > /etc/doas.conf
        sed -i '/^session\|common-session/d' /etc/pam.d/doas
        echo 'session required pam_permit.so' >> /etc/pam.d/doas
    "#;
    let machine = Machine::new("");
    succeed(&mut machine.as_root(&["sh", "-ec", SET_UP, rule]));
    machine
}

#[test]
fn a_rule_for_the_recorder_alone_records_into_the_default_store_only() {
    let machine = machine("permit nopass dev as root cmd /run/installed/bin/agentlog-recorder");
    assert_eq!(
        succeed(&mut machine.shell(USER, "agentlog run sh -c 'touch made; id -un'")),
        "dev\n"
    );
    assert!(has_seen(&machine.scratch, "made"));
    assert!(warning_codes(&machine.scratch).is_empty());
    let output = machine.shell(USER, "agentlog --store /run/chosen run true").output().unwrap();
    assert_contains(&stderr(&output), "the recorder did not start");
}

#[test]
fn under_doas_the_agent_runs_as_the_invoking_user_and_is_warned_of() {
    let machine = machine("permit nopass dev");
    let script = "doas /run/installed/bin/agentlog run -- sh -c 'id -un; echo $USER $DOAS_USER'";
    assert_eq!(succeed(&mut machine.shell(USER, script)), "dev\ndev\n");
    assert_eq!(warning_codes(&machine.scratch), ["passwordless_sudo"]);
    succeed(&mut machine.shell(USER, "agentlog --store /run/chosen run true"));
}

#[test]
fn doas_asks_once_and_leaves_the_agent_no_credential() {
    let machine = machine("permit persist dev");
    let mut pty = Pty::open(machine.as_user(USER, &SHELL));
    pty.send("agentlog run -- doas -n id -u\n");
    pty.expect("password:");
    pty.send(&format!("{PASSWORD}\n"));
    pty.expect("Authentication required");
    pty.expect_status(1);
    assert_eq!(verdict(&machine.scratch), "complete");
}
