//! Connections, their outcomes and hosts, and name lookups. Only loopback exists here.

use std::os::unix::net::UnixListener;

use serde_json::json;

use super::servers;
use crate::support::{Scratch, isolated};

const LOOKUPS: &str = "SELECT name, type, answers, error FROM lookups ORDER BY seq";

/// Records a scene at each width, each in a network of its own.
fn each_scene(scene: &str, prepare: fn(), check: impl Fn(&Scratch) + Sync) {
    Scratch::each_width("network", |scratch, program| {
        isolated(|| {
            prepare();
            scratch.record(&[program, scene]);
            check(scratch);
        });
    });
}

#[test]
fn tcp_has_its_real_outcome_and_its_bytes() {
    each_scene(
        "tcp",
        || (),
        |scratch| {
            scratch.expect(
                "SELECT op, protocol, address, if(op = 'accept', local_port, port), outcome,
                    bytes_sent, bytes_received, error
             FROM connections ORDER BY seq",
                "listen tcp 127.0.0.1 7001 established
             connect tcp 127.0.0.1 7001 established 18000 300
             accept tcp 127.0.0.1 7001 established 300 18000
             connect tcp 127.0.0.1 7002 refused ECONNREFUSED
             connect tcp 127.0.0.1 7003 refused ECONNREFUSED
             connect tcp ::1 7004 refused ECONNREFUSED
             connect tcp 127.0.0.1 7001 established 0 0",
            );
        },
    );
}

#[test]
fn an_outcome_that_comes_long_after_the_call() {
    isolated(|| {
        let scratch = Scratch::new();
        scratch.play("network", &["late"]);
        scratch.expect(
            "SELECT outcome, error FROM connections WHERE op = 'connect' ORDER BY seq",
            "established\nestablished\nfailed ECANCELED",
        );
    });
}

#[test]
fn fast_open_is_a_connect() {
    isolated(|| {
        let scratch = Scratch::new();
        scratch.play("network", &["fast_open"]);
        scratch.expect(
            "SELECT port, outcome, host, bytes_sent FROM connections WHERE op = 'connect'",
            "7001 established fast.example 38",
        );
    });
}

#[test]
fn multipath_tcp_has_a_host_and_bytes() {
    isolated(|| {
        let scratch = Scratch::new();
        scratch.play("network", &["multipath"]);
        scratch.expect(
            "SELECT protocol, outcome, host, bytes_sent FROM connections WHERE op = 'connect'",
            "tcp established paths.example 39",
        );
    });
}

#[test]
fn a_connected_udp_socket_contacts_only_the_peers_that_it_sends_to() {
    each_scene(
        "peers",
        || (),
        |scratch| {
            scratch.expect(
                "SELECT op, port, idle FROM connections WHERE op <> 'listen' ORDER BY seq",
                "connect 7001 idle
                 connect 7002 idle
                 send 7002
                 connect 7003 idle
                 send 7003",
            );
            scratch.expect("SELECT port FROM contacts ORDER BY seq", "7002\n7003");
        },
    );
}

#[test]
fn udp_has_a_row_for_each_socket_and_destination_and_no_payload() {
    each_scene(
        "udp",
        || (),
        |scratch| {
            scratch.expect(
                "SELECT op, protocol, address, port FROM connections ORDER BY seq",
                "send udp 127.0.0.1 7001
             send udp 127.0.0.1 7002
             send udp 127.0.0.1 7003
             listen udp 127.0.0.1 7004
             send udp 127.0.0.1 7001
             connect udp 127.0.0.1 7002
             send udp 127.0.0.1 7002",
            );
            assert!(!json!(scratch.lines()).to_string().contains("PAYLOAD"));
        },
    );
}

#[test]
fn dns_through_every_call() {
    each_scene(
        "dns",
        || servers::dns(53),
        |scratch| {
            scratch.expect(
                LOOKUPS,
                "a.example A [127.0.0.7]
             b.example A [127.0.0.7]
             c.example A [127.0.0.7]
             d.example A [127.0.0.7]
             e.example A [127.0.0.7]
             f.example A",
            );
        },
    );
}

#[test]
fn dns_from_glibc_over_udp_and_tcp() {
    isolated(|| {
        let scratch = Scratch::new();
        servers::dns(53);
        servers::use_own_resolver(&scratch);
        scratch.record_shell(
            "getent -A ahosts both.example; RES_OPTIONS=use-vc getent -A ahostsv4 stream.example
             ! getent -A ahostsv4 absent.example.",
        );
        scratch.expect(
            LOOKUPS,
            "both.example A [127.0.0.7]
             both.example AAAA
             stream.example A [127.0.0.7]
             absent.example A NXDOMAIN",
        );
    });
}

#[test]
fn a_host_comes_from_the_first_bytes_or_else_from_dns() {
    isolated(|| {
        let scratch = Scratch::new();
        servers::dns(53);
        servers::use_own_resolver(&scratch);
        servers::tcp("127.0.0.7:7001", "HTTP/1.1 204 No Content\r\n\r\n");
        scratch.record(&[
            "bash",
            "-c",
            "echo PRIVATE > /dev/tcp/plain.example/7001
             curl -4 -s -H 'Host: Web.example' -H 'X-Key: PRIVATE' 127.0.0.7:7001/PRIVATE
             curl -4 -s https://secure.example:7001/
             curl -4 -s --proxy 127.0.0.7:7001 https://far.example/; true",
        ]);
        scratch.expect(
            "SELECT host, host_source FROM connections WHERE protocol = 'tcp' ORDER BY seq",
            "plain.example dns
             web.example http
             secure.example tls
             far.example proxy",
        );
        let is_command = |kind| matches!(kind, Some("command" | "exec"));
        let lines = scratch.lines();
        let mut others = lines.iter().filter(|line| !is_command(line["kind"].as_str()));
        assert_eq!(others.find(|line| line.to_string().contains("PRIVATE")), None);
    });
}

#[test]
fn a_service_outside_the_tree_is_a_hand_off_under_any_name() {
    let scratch = Scratch::new();
    scratch.write("tmux-0/placeholder", "");
    let names = ["docker.sock", "tmux-0/default", "plain.sock"];
    let _listeners = names.map(|name| UnixListener::bind(scratch.path(name)).unwrap());
    std::os::unix::fs::symlink("docker.sock", scratch.path("alias")).unwrap();
    scratch.play("network", &[&["dial", "alias", "gone/docker.sock"], &names[1..]].concat());
    scratch.expect(
        &format!(
            "SELECT protocol, address, outcome, hand_off, outside_pid = {} AS outside, error
             FROM connections ORDER BY seq",
            std::process::id()
        ),
        "unix $W/docker.sock established docker outside
         unix $W/gone/docker.sock failed ENOENT
         unix $W/tmux-0/default established tmux outside
         unix $W/plain.sock established outside",
    );
}

#[test]
fn the_trees_own_socket_is_no_hand_off() {
    each_scene(
        "own_sockets",
        || (),
        |scratch| {
            scratch.expect(
                "SELECT op, address, hand_off, outside_pid FROM connections ORDER BY seq",
                "listen $W/docker.sock
             connect $W/docker.sock
             listen @hidden
             connect @hidden",
            );
        },
    );
}
