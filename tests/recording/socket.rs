//! The system socket, through which the members of one group record without sudo.

use std::io::Write;

use serde_json::json;

use super::harness::*;
use super::machine::{Machine, OTHER_USER, USER};
use crate::support::{stderr, succeed};

const SOCKET: &str = "/run/agentlog/recorder.sock";

/// Does what the socket unit has systemd do.
struct Service(Running);

impl Service {
    fn start(machine: &Machine, quota: &str) -> Self {
        let activate = format!(
            "exec systemd-socket-activate --accept --inetd -l {SOCKET} \
             $(command -v agentlog-recorder) --socket --quota {quota}"
        );
        let service = Running::spawn(&mut machine.as_root(&["sh", "-c", &activate]));
        service.wait_for_message("Listening on");
        let restrict = format!("chgrp agentlog {SOCKET} && chmod 660 {SOCKET}");
        succeed(&mut machine.as_root(&["sh", "-c", &restrict]));
        Self(service)
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        let _ = self.0.child.kill();
        let _ = self.0.child.wait();
    }
}

#[test]
fn members_record_without_sudo_and_others_do_not() {
    let machine = Machine::new("");
    let _service = Service::start(&machine, "1G");
    assert_eq!(
        succeed(&mut machine.shell(USER, "agentlog run sh -c 'touch made; id -un'")),
        "dev\n"
    );
    assert!(has_seen(&machine.scratch, "made"));
    assert_eq!(of_kind(&machine.scratch, "user")[0]["started_by"], USER);
    assert_eq!(verdict(&machine.scratch), "complete");

    let outsider = ["setsid", "-w", "agentlog", "run", "true"];
    let output = machine.as_user(OTHER_USER, &outsider).output().unwrap();
    assert_contains(&stderr(&output), "add you to the group `agentlog`");
    assert_eq!(sessions(&machine.scratch).len(), 1);
}

#[test]
fn the_quota_ends_a_recording_and_refuses_the_next() {
    let machine = Machine::new("");
    let _service = Service::start(&machine, "600K");
    let run = ["agentlog", "run", "--on-failure", "stop", "sh", "-c", CHATTER];
    for _ in 0..2 {
        let output = machine.as_user(USER, &run).output().unwrap();
        assert_eq!(output.status.code(), Some(125));
        assert_contains(&stderr(&output), "filled their disk quota");
        // The ledger's reserve counted, and was given back at the close.
        let pad = "head -c 600K /dev/zero >>$(echo /var/lib/agentlog/sessions/*)/recorder.log";
        succeed(&mut machine.as_root(&["sh", "-c", pad]));
    }
    assert_eq!(of_kind(&machine.scratch, "close")[0]["reason"], "quota");
    assert_eq!(verdict(&machine.scratch), "stopped");
}

/// Sends the request on stdin, about the process `argv[1]` or else a child, and prints the answer.
const CLIENT: &str = r#"
import os, socket, struct, subprocess, sys
request = sys.stdin.buffer.read()
child = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
pidfd = os.pidfd_open(int(sys.argv[1]) or child.pid)
recorder = socket.socket(socket.AF_UNIX)
recorder.connect("/run/agentlog/recorder.sock")
socket.send_fds(recorder, [struct.pack("<I", len(request)) + request], [pidfd])
recorder.shutdown(socket.SHUT_WR)
length = struct.unpack("<I", recorder.recv(4))[0]
print(recorder.recv(length, socket.MSG_WAITALL).decode())
"#;

#[test]
fn a_request_for_more_than_the_callers_own_child_is_refused() {
    let machine = Machine::new("");
    let _service = Service::start(&machine, "1G");
    let mut others = Running::start(&mut machine.shell(OTHER_USER, PAUSE));
    let mut unrelated = Running::start(&mut machine.shell(USER, PAUSE));
    for (pid, change, refusal) in [
        (others.child.id(), json!({}), "is not the caller's own child"),
        (unrelated.child.id(), json!({}), "is not the caller's own child"),
        (0, json!({"attach": true}), "only root can attach"),
        (0, json!({"store": "/run/chosen"}), "writes only to /var/lib/agentlog"),
        (0, json!({"ring_size": 1 << 30}), "only root can ask"),
        (0, json!({"version": "0.0.0"}), "install them together"),
        (0, json!({"attach": "maybe"}), "malformed"),
        (0, json!({}), "the launcher ended early"),
    ] {
        let version = env!("CARGO_PKG_VERSION");
        let mut request =
            json!({"version": version, "store": "/var/lib/agentlog", "attach": false});
        request.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        let client = ["python3", "-c", CLIENT, &pid.to_string()];
        let mut client = Running::spawn(&mut machine.as_user(USER, &client));
        write!(client.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        assert_contains(&(client.finish().1 + &client.stderr.text()), refusal);
    }
    assert!(sessions(&machine.scratch).is_empty());
    others.finish();
    unrelated.finish();
}
