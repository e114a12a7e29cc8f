//! Each act belongs to the program that the kernel was running, whatever anything was called.

use std::net::UdpSocket;

use serde_json::json;

use super::world::{plant_secrets, program, serve};
use super::{alarms, assert_says, first_screen, unwrapped};
use crate::support::{Scratch, isolated, succeed};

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
