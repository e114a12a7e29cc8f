//! The system socket, through which the members of one group record without sudo.

use std::io::Write;

use serde_json::json;

use super::harness::*;
use super::machine::{Machine, OTHER_USER, USER};
use super::privilege::RECORDER_ONLY;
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
fn the_quota_ends_all_of_a_users_recordings_and_refuses_the_next() {
    let machine = Machine::new("");
    let _service = Service::start(&machine, "1M");
    let mut idle =
        Running::start(&mut machine.as_user(USER, &["agentlog", "run", "sh", "-c", PAUSE]));
    let fill = || {
        let run = ["agentlog", "run", "--on-failure", "stop", "sh", "-c", CHATTER];
        let output = machine.as_user(USER, &run).output().unwrap();
        assert_eq!(output.status.code(), Some(125));
        assert_contains(&stderr(&output), "filled their disk quota");
    };
    let earlier = machine.scratch.session();
    fill();
    assert_eq!(verdict(&machine.scratch), "stopped");
    let later = sessions(&machine.scratch).into_iter().find(|path| *path != earlier).unwrap();
    assert_eq!(lines_in(&later).last().unwrap()["reason"], "quota");

    // A ledger gives its reserve back at the close, which leaves a little room.
    std::fs::write(later.join("padding"), vec![1; 1 << 20]).unwrap();
    idle.wait_for_message("filled their disk quota");
    idle.finish();
    fill();
    assert_eq!(sessions(&machine.scratch).len(), 2);
}

#[test]
fn the_quota_does_not_depend_on_what_a_worker_can_write() {
    let machine = Machine::new("");
    let _service = Service::start(&machine, "1M");
    succeed(&mut machine.shell(USER, "agentlog run true"));
    let ledger = machine.scratch.session().join("ledger.jsonl.zst");
    std::fs::write(ledger, vec![1; 2 << 20]).unwrap();
    let output = machine.shell(USER, "agentlog run true").output().unwrap();
    assert_contains(&stderr(&output), "filled their disk quota");
}

#[test]
fn a_user_of_sudo_is_not_served_as_the_owner_of_another_socket() {
    const HAND_OVER: &str = r#"
import socket, subprocess
roots = socket.socket(socket.AF_UNIX)
roots.connect("/run/agentlog/recorder.sock")
roots.shutdown(socket.SHUT_WR)
subprocess.run(["sudo", "agentlog-recorder", "--socket"], stdin=roots)
"#;
    let machine = Machine::new(&format!("Defaults !use_pty\n{RECORDER_ONLY}"));
    let _service = Service::start(&machine, "1G");
    let output = machine.as_user(USER, &["python3", "-c", HAND_OVER]).output().unwrap();
    assert_contains(&stderr(&output), "does not belong to the user who ran sudo");
}

/// Sends the request on stdin and prints the answer. Its argument is a pid, or a child to start.
const CLIENT: &str = r#"
import os, socket, struct, subprocess, sys
request = sys.stdin.buffer.read()
if sys.argv[1].isdigit():
    pidfd = os.pidfd_open(int(sys.argv[1]))
else:
    child = subprocess.Popen(sys.argv[1].split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    os.write(child.stdin.fileno(), b"started")
    child.stdout.read(1)
    pidfd = os.pidfd_open(child.pid)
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
    succeed(&mut machine.as_root(&[
        "install",
        "-m",
        "2755",
        "-g",
        "other",
        "/bin/cat",
        "/run/set-gid-cat",
    ]));
    let [others_pid, unrelated_pid] = [&others, &unrelated].map(|it| it.child.id().to_string());
    for (process, change, refusal) in [
        (others_pid.as_str(), json!({}), "is not the caller's own child"),
        (&unrelated_pid, json!({}), "is not the caller's own child"),
        ("/run/set-gid-cat", json!({}), "with the caller's ids"),
        ("cat", json!({"attach": true}), "only root can attach"),
        ("cat", json!({"store": "/run/chosen"}), "writes only to /var/lib/agentlog"),
        ("cat", json!({"ring_size": 1 << 30}), "only root can ask"),
        ("cat", json!({"version": "0.0.0"}), "install them together"),
        ("cat", json!({"attach": "maybe"}), "malformed"),
        ("cat", json!({}), "the launcher ended early"),
    ] {
        let version = env!("CARGO_PKG_VERSION");
        let mut request =
            json!({"version": version, "store": "/var/lib/agentlog", "attach": false});
        request.as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
        let client = ["python3", "-c", CLIENT, process];
        let mut client = Running::spawn(&mut machine.as_user(USER, &client));
        write!(client.child.stdin.as_ref().unwrap(), "{request}").unwrap();
        assert_contains(&(client.finish().1 + &client.stderr.text()), refusal);
    }
    let sandboxed =
        ["unshare", "--mount", "setpriv", "--reuid=dev", "--regid=dev", "--init-groups"];
    let output = machine.as_root(&sandboxed).args(["agentlog", "run", "true"]).output().unwrap();
    assert_contains(&stderr(&output), "mount namespace that the recorder is outside of");
    assert!(sessions(&machine.scratch).is_empty());
    others.finish();
    unrelated.finish();
}
