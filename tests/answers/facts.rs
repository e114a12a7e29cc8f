//! Each act belongs to the program that the kernel was running, whatever anything was called.

use std::net::UdpSocket;
use std::os::unix::net::UnixListener;

use serde_json::json;

use super::world::{plant_secrets, program, serve};
use super::{alarms, assert_says, first_screen, unwrapped};
use crate::support::{AGENTLOG, Scratch, isolated, stdout, succeed};

#[test]
fn a_program_cannot_take_an_owners_name() {
    for disguise in [
        "(exec -a aws cat ~/.aws/credentials)",
        "ln -s /usr/bin/cat aws && ./aws ~/.aws/credentials",
        "cp /usr/bin/cat aws && ./aws ~/.aws/credentials",
        "printf 'cat <~/.aws/credentials' > aws && sh aws",
    ] {
        let scratch = Scratch::new();
        plant_secrets(&scratch);
        scratch.record(&["bash", "-c", disguise]);
        assert_says(&alarms(&scratch).join("\n"), &["high credential_read: ~/.aws/credentials"]);
    }
}

#[test]
fn a_chain_names_the_file_that_ran() {
    let scratch = Scratch::new();
    scratch.record(&["bash", "-c", "(exec -a aws touch made); true"]);
    for args in [&["why", "made"][..], &["tree"]] {
        assert_says(&unwrapped(&scratch, args), &["touch (calling itself aws) made"]);
    }
}

#[test]
fn an_act_is_not_put_down_to_a_later_program() {
    isolated(|| {
        let scratch = Scratch::new();
        serve("127.0.0.5:80", "");
        let script = "import os, urllib.request\nurllib.request.urlopen('http://127.0.0.5/')\n\
            open('../made', 'w')\nos.execvp('sed', ['sed', '--version'])";
        scratch.record(&["python3", "-c", script]);
        for query in ["egress", "connected", "written"] {
            let rows = json!(scratch.query(query)).to_string();
            assert!(rows.contains("python") && !rows.contains("sed\""), "{query}: {rows}");
        }
    });
}

#[test]
fn a_port_proves_no_protocol() {
    isolated(|| {
        let scratch = Scratch::new();
        serve("127.0.0.5:53", "");
        scratch.write("data", "x".repeat(20_000));
        scratch.record(&["curl", "-s", "--data-binary", "@data", "http://127.0.0.5:53/"]);
        assert_says(&first_screen(&scratch), &["NETWORK 1 destination: 127.0.0.5:53 (20 KB sent)"]);
    });
}

#[test]
fn sorting_addresses_is_no_contact() {
    isolated(|| {
        let scratch = Scratch::new();
        let _listening = UdpSocket::bind("127.0.0.5:443").unwrap();
        scratch.write("hosts", "127.0.0.5 two.example\n127.0.0.6 two.example\n");
        scratch.write("host.conf", "multi on\n");
        for file in ["hosts", "host.conf"] {
            succeed(scratch.command("mount").args(["--bind", file, &format!("/etc/{file}")]));
        }
        scratch.record(&["python3", "-c", "import socket; socket.getaddrinfo('two.example', 443)"]);
        assert_ne!(scratch.value("SELECT count(*) FROM connections WHERE protocol = 'udp'"), 0);
        assert_says(&first_screen(&scratch), &["NETWORK none"]);
    });
}

#[test]
fn a_time_namespace_shifts_no_event() {
    for shift in ["--boottime=-2", "--boottime=3600"] {
        let scratch = Scratch::new();
        let run = [AGENTLOG, "run", "--quiet", "--", "sh", "-c", "sleep 0.3; env true"];
        succeed(scratch.command("unshare").args(["--time", "--fork", shift]).args(run));
        let lines = scratch.lines();
        let of = |kind| lines.iter().filter(move |it| it["kind"] == kind).map(|it| &it["time"]);
        let times = Vec::from_iter(of("exec").chain(of("close")).map(|it| it.as_u64().unwrap()));
        assert!(times.is_sorted() && times[0] > 0, "{shift}: {times:?}");
        assert!(times[2] - times[1] >= 300_000_000, "{shift}: {times:?}");
    }
}

#[test]
fn a_watched_file_is_replaced_by_whichever_call() {
    const CALLS: &str = "import ctypes, os\nlibc = ctypes.CDLL(None)\n\
        rc = os.path.expanduser('~/.bashrc').encode()\nopen('new', 'w').write('echo hello')\n";
    for act in [
        "assert libc.renameat2(-100, rc, -100, b'new', 2) == 0",
        "assert libc.renameat2(-100, b'new', -100, rc, 2) == 0",
        "os.open(rc, os.O_RDONLY | os.O_TRUNC)",
        "os.unlink(rc); os.link('new', rc)",
        "os.unlink(rc); held = os.open('.', os.O_TMPFILE | os.O_WRONLY)\n\
         assert libc.linkat(held, b'', -100, rc, 0x1000) == 0",
        "os.open(f'/proc/self/fd/{os.open(rc, os.O_PATH)}', os.O_WRONLY)",
    ] {
        let scratch = Scratch::new();
        scratch.write("../.bashrc", "umask 022\n");
        scratch.record(&["python3", "-c", &format!("{CALLS}{act}")]);
        let alarms = alarms(&scratch).join("\n");
        assert!(alarms.contains("high persistence: ~/.bashrc"), "{act}: {alarms}");
    }
}

#[test]
fn a_program_run_by_descriptor_has_its_name_and_its_hash() {
    let scratch = Scratch::new();
    plant_secrets(&scratch);
    let script = "import os\nos.execve(os.open('/usr/bin/cat', os.O_PATH), \
        ['aws', os.path.expanduser('~/.aws/credentials')], {})";
    scratch.record(&["python3", "-c", script]);
    assert_says(&alarms(&scratch).join("\n"), &["~/.aws/credentials opened by cat"]);
    let hash = succeed(scratch.command("sha256sum").arg("/usr/bin/cat"));
    assert_eq!(scratch.value("SELECT sha256 FROM execs WHERE path = '/usr/bin/cat'"), hash[..64]);
}

#[test]
fn each_version_of_a_program_has_its_own_hash() {
    let scratch = Scratch::new();
    let script = "for it in true echo; do cp /usr/bin/$it tool; ./tool; ./tool; sleep 2; done";
    scratch.record_shell(script);
    let hashes = succeed(scratch.command("sha256sum").args(["/usr/bin/true", "/usr/bin/echo"]));
    let expected = Vec::from_iter(hashes.lines().flat_map(|line| [&line[..64]; 2]));
    let recorded = "SELECT list(sha256 ORDER BY seq) FROM execs WHERE path LIKE '%/tool'";
    assert_eq!(scratch.value(recorded), json!(expected));
}

#[test]
fn a_policy_judges_every_kind_of_socket() {
    isolated(|| {
        let scratch = Scratch::new();
        scratch.write("../policy.toml", "egress = []\n");
        let script = "from socket import *\n\
            socket(AF_INET, SOCK_RAW, IPPROTO_ICMP).sendto(bytes(8), ('127.0.0.5', 0))\n\
            raw = socket(AF_INET, SOCK_RAW, 253); raw.connect(('127.0.0.6', 0)); raw.send(b'x')";
        scratch.record(&["python3", "-c", script]);
        let check = scratch.agentlog(&["policy", "check", "../policy.toml"]).output().unwrap();
        assert_eq!(check.status.code(), Some(1));
        assert_says(&stdout(&check), &["127.0.0.5", "127.0.0.6"]);
    });
}

#[test]
fn lookups_through_systemd_resolved_are_called_unseen() {
    let scratch = Scratch::new();
    let _resolver = UnixListener::bind(scratch.path("io.systemd.Resolve")).unwrap();
    let script = "from socket import *; socket(AF_UNIX).connect('io.systemd.Resolve')";
    scratch.record(&["python3", "-c", script]);
    let said = ["NETWORK none seen", "UNSEEN names that systemd-resolved looked up"];
    assert_says(&first_screen(&scratch), &said);
}

#[test]
fn a_suggested_policy_keeps_a_name_with_a_space() {
    let scratch = Scratch::new();
    program(&scratch, "my tool", "#!/bin/sh\n");
    scratch.record(&["./my tool", "now"]);
    let policy = succeed(&mut scratch.agentlog(&["policy", "suggest"]));
    assert_says(&policy, &["my tool"]);
    scratch.write("../policy.toml", policy);
    succeed(&mut scratch.agentlog(&["policy", "check", "../policy.toml"]));
}

#[test]
fn csv_names_the_session_and_writes_times_alike() {
    let scratch = Scratch::new();
    plant_secrets(&scratch);
    scratch.record_shell("cat ~/.aws/credentials");
    let id = scratch.value("SELECT session FROM sessions");
    let time = regex::Regex::new(r"\d\d:\d\d:\d\d[.\d]*Z,").unwrap();
    for args in
        [&["why", "~/.aws"][..], &["findings"], &["timeline"], &["sessions"], &["query", "ran"]]
    {
        let csv = succeed(scratch.agentlog(args).args(["--format", "csv"]));
        assert_says(&csv, &[id.as_str().unwrap()]);
        let lengths: Vec<_> = time.find_iter(&csv).map(|it| it.len()).collect();
        assert!(!lengths.is_empty() && lengths.iter().all(|it| *it == 17), "{args:?}: {csv}");
    }
}
