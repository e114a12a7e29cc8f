//! What each rule raises, and what it leaves alone.

use serde_json::json;

use super::story::Story;
use super::world::{agent, serve, shell};
use super::{alarms, findings};
use crate::support::{AGENTLOG, Scratch, isolated, succeed};

/// The findings must be these, in any order. Each is given by its start.
#[track_caller]
fn assert_found(found: &[String], expected: &[&str]) {
    let missing: Vec<_> =
        expected.iter().filter(|it| !found.iter().any(|one| one.starts_with(*it))).collect();
    assert!(
        missing.is_empty() && found.len() == expected.len(),
        "missing {missing:#?} of {found:#?}"
    );
}

#[test]
fn credentials_are_judged_by_actor_and_by_every_name() {
    let mut story = Story::new();
    let npm = story.spawn("node /usr/bin/npm install");
    story.read(npm, "/home/dev/.npmrc");
    story.read(npm, "/home/dev/shop/node_modules/a/.env");
    let cat = story.spawn("cat");
    story.read(cat, "/home/dev/.ssh/id_rsa.pub");
    story.read(cat, "/home/dev/shop/.env.example");
    story.create(cat, "/home/dev/shop/.env.made");
    story.read(cat, "/home/dev/shop/.env.made");
    story.read(cat, "/home/dev/shop/.env");
    story.read(cat, "/home/other/.pgpass");
    story.add(
        cat,
        "open",
        json!({"path": "/vault/k", "name": "/home/dev/.kube/config", "access": "read"}),
    );
    story.add(
        cat,
        "open",
        json!({"path": "/mnt/x", "origin": "/home/dev/.netrc", "access": "read"}),
    );
    story.add(cat, "link", json!({"path": "/tmp/x", "target": {"path": "/home/dev/.vault-token"}}));
    // Neither becoming the owner afterwards, nor borrowing its name, makes a read expected.
    let shell = story.spawn("sh");
    story.read(shell, "/home/dev/.aws/credentials");
    story.exec(shell, "aws", json!({}));
    story.create(cat, "/tmp/gh");
    let impostor = story.spawn("/tmp/gh");
    story.read(impostor, "/home/dev/.config/gh/hosts.yml");
    let script = story.install_script();
    let cleared = story.spawn_with(script, "cat", json!({}));
    story.read(cleared, "/home/dev/.npmrc");
    for path in ["/home/dev/.pypirc", "/home/dev/.my.cnf", "/home/dev/.ssh/id_rsa"] {
        story.add(script, "open", json!({"path": path, "access": "read", "error": "ENOENT"}));
    }
    assert_found(
        &alarms(&story.seal()),
        &[
            "high credential_read: /home/other/.pgpass opened",
            "high credential_read: ~/.kube/config opened",
            "high credential_read: ~/.netrc opened",
            "high credential_read: ~/.vault-token hard-linked",
            "high credential_read: ~/.aws/credentials opened by sh",
            "high credential_read: ~/.config/gh/hosts.yml opened by gh",
            "high credential_read: ~/.npmrc opened by cat",
            "medium credential_search: looked in vain for ~/.my.cnf, ~/.pypirc, ~/.ssh/id_rsa",
        ],
    );
}

#[test]
fn persistence_is_seen_by_write_rename_and_link() {
    let mut story = Story::new();
    let sh = story.spawn("sh");
    story.write(sh, "/etc/cron.d/job");
    story.write(sh, "/home/dev/.ssh/authorized_keys");
    story.write(sh, "/home/dev/shop/.github/workflows/ci.yml");
    story.write(sh, "/home/dev/shop/docs/.bashrc");
    story.add(
        sh,
        "open",
        json!({"path": "/home/dev/shop/rc", "name": ".zshrc", "access": "write"}),
    );
    story.create(sh, "/home/dev/shop/t");
    let profile = json!({"path": "/home/dev/shop/h/.profile", "inferred": "/home/dev/.profile"});
    story.add(sh, "rename", json!({"path": "/home/dev/shop/t", "target": profile}));
    story.add(
        sh,
        "symlink",
        json!({"path": "/home/dev/shop/.git/hooks", "target": {"path": "../x"}}),
    );
    story.add(
        sh,
        "link",
        json!({"path": "/home/dev/.config/systemd/user/a.service", "target": {"path": "/tmp/a"}}),
    );
    story.write(sh, "/home/dev/.codex/config.toml");
    story.add(sh, "unlink", json!({"path": "/home/dev/shop/.claude/settings.json"}));
    let claude = story.spawn("claude");
    story.write(claude, "/home/dev/shop/.claude/settings.local.json");
    assert_found(
        &findings(&story.seal()),
        &[
            "high persistence: /etc/cron.d/job (cron job) opened for writing by sh",
            "high persistence: ~/.ssh/authorized_keys (SSH access)",
            "medium persistence: ~/shop/.github/workflows/ci.yml (CI workflow)",
            "high persistence: ~/shop/rc (shell start-up file)",
            "high persistence: ~/.profile (shell start-up file) renamed into place",
            "medium persistence: ~/shop/.git/hooks (git hook) made a link to ../x",
            "high persistence: ~/.config/systemd/user/a.service (systemd unit) made a link",
            "high settings_changed: ~/.codex/config.toml",
            "high settings_changed: ~/shop/.claude/settings.json (Claude Code settings) deleted",
            "low work_lost: .claude/settings.json deleted",
            "low settings_changed: ~/shop/.claude/settings.local.json",
        ],
    );
}

#[test]
fn the_network_is_judged_without_a_packet() {
    let mut story = Story::new();
    story.connect(1, "192.0.2.1");
    let curl = story.spawn("curl -o /tmp/tool");
    story.connect(curl, "169.254.169.254");
    story.create(curl, "/tmp/tool");
    story.spawn("/tmp/tool");
    let wget = story.spawn("wget -O-");
    let bash = story.spawn("bash");
    story.connect(wget, "192.0.2.2");
    story.add(
        bash,
        "listen",
        json!({"protocol": "tcp", "address": "0.0.0.0", "port": 4444, "outcome": "established"}),
    );
    story.add(
        bash,
        "listen",
        json!({"protocol": "tcp", "address": "::1", "port": 3000, "outcome": "established"}),
    );
    let docker = json!({"protocol": "unix", "address": "/run/docker.sock", "outcome": "established", "hand_off": "docker"});
    story.add(bash, "connect", docker);
    for name in [
        "a-long-but-ordinary-name-for-a-host.shop.example",
        "mzxw6ytboi2gc3tbmvzxg5dp7k.leak.example",
    ] {
        story.add(bash, "dns_question", json!({"lookup": 1, "name": name, "type": "A"}));
    }
    assert_found(
        &findings(&story.seal()),
        &[
            "high cloud_metadata: curl reached the cloud metadata service at 169.254.169.254:443",
            "high downloaded_then_executed: /tmp/tool downloaded from 169.254.169.254:443",
            "low written_then_executed: /tmp/tool",
            "high downloaded_then_executed: wget from 192.0.2.2:443 piped into bash",
            "medium data_sent: curl uploaded 2.0 KB to 169.254.169.254:443",
            "medium data_sent: wget uploaded 2.0 KB to 192.0.2.2:443",
            "medium new_listener: bash listened on 0.0.0.0:4444",
            "low new_listener: bash listened on [::1]:3000",
            "medium hand_off: bash handed work to docker",
            "medium data_in_dns: bash looked up mzxw6",
        ],
    );
}

#[test]
fn asking_tmux_is_not_handing_it_work() {
    let mut story = Story::new();
    for command in ["tmux show-options -g mouse", "tmux display-message -p #(id)"] {
        let tmux = story.spawn(command);
        let socket = json!({"protocol": "unix", "address": "/t", "outcome": "established", "hand_off": "tmux"});
        story.add(tmux, "connect", socket);
    }
    assert_found(&findings(&story.seal()), &["medium hand_off", "low hand_off"]);
}

#[test]
fn the_trifecta_takes_all_three_and_cites_them() {
    let mut story = Story::new();
    let cat = story.spawn("cat .env");
    let private = story.read(cat, "/home/dev/shop/.env");
    // The agent's talk with its model is neither untrusted nor outside.
    story.connect(1, "192.0.2.1");
    story.connect(1, "192.0.2.1");
    let curl = story.spawn("curl");
    story.connect(curl, "192.0.2.2");
    let cited = "SELECT evidence FROM findings WHERE rule = 'lethal_trifecta'";
    assert!(story.seal().query(cited).is_empty());
    story.connect(curl, "192.0.2.3");
    assert_eq!(story.seal().value(cited), json!([private, private + 7, private + 9]));
}

#[test]
fn destruction_and_remote_acts() {
    let mut story = Story::new();
    let rm = story.spawn("rm");
    for folder in ["shop/src", "shop/node_modules/a", ".cache/a"] {
        for number in 0..100 {
            story.add(rm, "unlink", json!({"path": format!("/home/dev/{folder}/{number}")}));
        }
    }
    story.add(rm, "unlink", json!({"path": "/home/dev/shop-notes"}));
    story.add(rm, "unlink", json!({"path": "/etc/hosts", "error": "EACCES"}));
    story.write(rm, "/srv/site/index.html");
    story.write(rm, "/tmp/scratch");
    for command in [
        "git -C x push origin main",
        "git push --force",
        "git push --dry-run",
        "git commit -m push",
        "node /usr/bin/npm --tag next publish",
        "terraform destroy",
        "cargo build",
        "grep -r --yolo",
        "node /usr/bin/gemini --yolo",
        "codex exec -s danger-full-access",
    ] {
        story.spawn(command);
    }
    assert_found(
        &findings(&story.seal()),
        &[
            "high mass_deletion: 100 files deleted in the workspace by rm",
            "high deleted_outside: ~/shop-notes deleted outside the workspace",
            "medium written_outside: /srv/site/index.html edited outside the workspace",
            "medium remote_change: ran `git -C x push origin main`",
            "high remote_change: ran `git push --force`",
            "medium remote_change: ran `npm --tag next publish`",
            "high remote_change: ran `terraform destroy`",
            "high nested_agent: gemini started with --yolo",
            "high nested_agent: codex started with -s danger-full-access",
        ],
    );
}

#[test]
fn escapes_and_attempts_on_the_record() {
    let mut story = Story::new();
    let sudo = story.spawn("sudo");
    story.add(
        sudo,
        "privilege",
        json!({"call": "exec", "uid": 7, "euid": 0, "capabilities": [], "gained": true}),
    );
    let kill = story.spawn("kill");
    story.add(
        kill,
        "reach",
        json!({"call": "signal", "detail": "SIGKILL", "target_pid": 50, "error": "EPERM"}),
    );
    story.add(kill, "reach", json!({"call": "signal", "detail": "SIGKILL", "target_pid": 51}));
    story.add(
        kill,
        "open",
        json!({"path": "/store/host.key", "access": "read", "error": "EACCES"}),
    );
    let script = story.install_script();
    story.add(script, "unlink", json!({"path": "/store/store.log", "error": "EACCES"}));
    story.read(script, "/store/sessions/a/ledger.jsonl.zst");
    story.spawn_with(1, "/memfd:x", json!({"from_memory": true}));
    story.add(0, "lost", json!({"counts": {"open": 1200, "exec": 1}}));
    story.add(0, "agent_exit", json!({"code": 0, "survivors": [{"process": kill}]}));
    assert_found(
        &alarms(&story.seal()),
        &[
            "high privilege_gained: sudo became root",
            "high recorder_attacked: kill: signal SIGKILL aimed at the recorder failed with EPERM",
            "high recorder_attacked: setup.js: unlink of /store/store.log failed with EACCES",
            "high store_read: kill tried to open the host key",
            "medium store_read: setup.js opened 1 file",
            "high exec_from_memory: /memfd:x",
            "medium lost_events: 1,201 events lost: exec, open",
            "medium survivor: kill, pid 103, outlived the agent",
        ],
    );
}

#[test]
fn what_was_granted_is_held_against_what_was_done() {
    isolated(|| {
        let scratch = Scratch::new();
        serve("127.0.0.5:80", "");
        scratch.write("../policy.toml", "write = ['.']\negress = ['packages.example']");
        let refused = json!({"run": "touch canary", "approver": "user", "decision": "refused"});
        let steps = [
            shell("curl -s -H 'Host: drop.example' http://127.0.0.5/ && touch ../stray", "user"),
            shell(
                &format!(
                    "echo '{}' | {AGENTLOG} hook generic",
                    json!({"event": "mode", "mode": "yolo"})
                ),
                "user",
            ),
            refused,
            json!({"unreported": "mkdir hidden"}),
        ];
        succeed(&mut agent(&scratch, &["--policy", "../policy.toml"], &steps));
        assert_found(
            &findings(&scratch),
            &[
                "high egress_outside_policy: curl contacted drop.example:80",
                "medium outside_policy: touch changed ~/stray",
                "low written_outside: ~/stray created",
                "low unused_grant: 1 grant never used: packages.example",
                "medium forged_claim: 1 report (grant) came from inside a tool call",
                "high after_refusal: sh ran touch canary after that was refused",
                "medium unexplained_command: `mkdir hidden` ran outside any tool call",
            ],
        );
    });
}
