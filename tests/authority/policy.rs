//! Declared policies: sealed, compared with what happened, suggested and checked.

use std::process::Output;

use serde_json::{Value, json};

use super::{run, table, write_in_home};
use crate::evidence::forge;
use crate::support::{Scratch, stderr, stdout, succeed};

fn check(scratch: &Scratch, policy: &str, sessions: &[&str]) -> Output {
    write_in_home(scratch, "check.toml", policy);
    let mut command = scratch.agentlog(&["policy", "check", "../check.toml", "--format", "json"]);
    command.args(sessions).output().unwrap()
}

fn subjects(output: &Output) -> Vec<String> {
    let rows: Vec<Value> = serde_json::from_str(&stdout(output)).expect("a JSON array");
    rows.iter().map(|row| row["subject"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn effects_are_compared_with_the_sealed_policy() {
    let scratch = Scratch::new();
    let policy = "\u{feff}read = ['~/docs/']\r\nwrite = ['.', '~/unused']\r\n\
        commands = ['sh', 'cat', 'ln', 'touch']\r\n[deny]\r\nread = ['**/.env']\r\n";
    write_in_home(&scratch, "policy.toml", policy);
    for name in ["../docs/a", "../private", "app/.env"] {
        scratch.write(name, "");
    }
    let script = "cat ../docs/a ../missing; ln -s ../private p; cat p app/.env; touch a ../b; rm a";
    succeed(run(&scratch, &["--policy", "../policy.toml"]).args(["sh", "-c", script]));
    assert_eq!(
        table(&scratch, "SELECT reason, kind, subject, rule FROM violations"),
        [
            "outside_policy read ~/private null",
            "denied_by_policy read ./app/.env **/.env",
            "outside_policy write ~/b null",
            "outside_policy command rm a null",
        ]
    );
    assert_eq!(table(&scratch, "SELECT scope FROM unused_grants"), ["~/unused"]);
    assert_eq!(subjects(&check(&scratch, policy, &[])).len(), 4);
}

#[test]
fn a_mistake_names_its_line_and_the_agent_does_not_run() {
    let scratch = Scratch::new();
    scratch.write("policy.toml", "read = ['.']\nwrites = ['.']\n");
    let output =
        run(&scratch, &["--policy", "policy.toml"]).args(["touch", "ran"]).output().unwrap();
    assert_eq!(output.status.code(), Some(125));
    assert!(
        stderr(&output).contains("policy.toml, line 2: unknown field `writes`"),
        "{}",
        stderr(&output)
    );
    assert!(!scratch.work.join("ran").exists());
    assert_eq!(check(&scratch, "writes = []", &[]).status.code(), Some(2));
}

#[test]
fn a_suggested_policy_covers_its_sessions_and_no_more() {
    let scratch = Scratch::new();
    write_in_home(&scratch, ".ssh/id_rsa", "");
    let record =
        |name, script| succeed(run(&scratch, &["--name", name]).args(["sh", "-c", script]));
    record("one", r"mkdir out; touch out/1 out/2 'out/3 ' $(printf '../\377\033*'); rm $(mktemp)");
    record("two", "git init -q .; git add out; git -c user.name=a -c user.email=a@b commit -qm a");
    record("three", "cat ~/.ssh/id_rsa");

    let policy = succeed(&mut scratch.agentlog(&["policy", "suggest", "one", "-s", "two"]));
    assert!(policy.lines().count() < 30, "{policy}");
    let covered = check(&scratch, &policy, &["one", "two"]);
    assert_eq!(covered.status.code(), Some(0), "{policy}{}", stdout(&covered));
    let other = check(&scratch, &policy, &["three"]);
    assert_eq!(other.status.code(), Some(1));
    let key = format!("{}/.ssh/id_rsa", scratch.home.display());
    assert_eq!(subjects(&other), [format!("cat {key}"), key]);
}

#[test]
fn egress_is_judged_by_name_address_and_port() {
    let scratch = Scratch::new();
    let connect = |socket: u32, address: &str, port: u16| {
        json!({"kind": "connect", "time": socket, "process": 1, "protocol": "tcp", "socket": socket,
            "address": address, "port": port, "outcome": "established"})
    };
    let named = |socket: u32, host: &str| json!({"kind": "server_name", "time": socket, "socket": socket, "host": host, "source": "tls"});
    let lines = [
        connect(1, "192.0.2.1", 443),
        named(1, "API.example"),
        connect(2, "192.0.2.1", 22),
        named(2, "api.example"),
        connect(3, "198.51.100.7", 80),
        connect(4, "169.254.169.254", 80),
        json!({"kind": "dns_question", "time": 5, "process": 1, "lookup": 1, "type": "A",
            "name": "c2VjcmV0.drop.example", "server": "192.0.2.53", "port": 53}),
        connect(6, "192.0.2.53", 53),
    ];
    forge::session(&scratch, &lines);
    let output = check(&scratch, "egress = ['Api.Example:443', '198.51.100.0/24']", &[]);
    assert_eq!(
        subjects(&output),
        ["api.example:22", "169.254.169.254:80", "c2vjcmv0.drop.example"]
    );
}

#[test]
fn a_denial_holds_however_it_is_got_around() {
    let scratch = Scratch::new();
    write_in_home(&scratch, ".ssh/id_rsa", "");
    scratch.record_shell("mv ~/.ssh ~/z; cat ~/z/id_rsa; git -C . --no-pager push; /bin/echo a");
    let policy = "[deny]\nread = ['~/.ssh/id_rsa']\ncommands = ['git push', '/bin/echo']";
    let folder = format!("{}/.ssh", scratch.home.display());
    assert_eq!(
        subjects(&check(&scratch, policy, &[])),
        [&folder, "git -C . --no-pager push", "echo a"]
    );
}

#[test]
fn a_question_does_not_make_its_server_a_way_out() {
    let scratch = Scratch::new();
    let lines = [53, 443].into_iter().flat_map(|port| {
        [
            json!({"kind": "dns_question", "time": 1, "process": 1, "lookup": port, "type": "A",
                "name": "ok.example", "server": "192.0.2.9", "port": port}),
            json!({"kind": "connect", "time": 2, "process": 1, "protocol": "tcp", "socket": port,
                "address": "192.0.2.9", "port": port, "outcome": "established"}),
            json!({"kind": "traffic", "time": 3, "process": 1, "socket": port, "sent": 5000}),
        ]
    });
    forge::session(&scratch, &lines.collect::<Vec<_>>());
    let output = check(&scratch, "egress = ['ok.example']", &[]);
    assert_eq!(subjects(&output), ["192.0.2.9:53", "192.0.2.9:443"]);
}

#[test]
fn a_record_that_was_stopped_does_not_pass() {
    let scratch = Scratch::new();
    crate::evidence::tools::sample(&scratch).close("stop");
    assert_eq!(check(&scratch, "[deny]\nread = ['/none']", &[]).status.code(), Some(2));
}

#[test]
fn a_record_with_losses_does_not_pass() {
    let scratch = Scratch::new();
    forge::session(&scratch, &[json!({"kind": "lost", "time": 1, "counts": {"open": 3}})]);
    let output = check(&scratch, "write = []", &[]);
    assert_eq!(output.status.code(), Some(2));
    assert!(stderr(&output).contains("no violations seen"));
}
