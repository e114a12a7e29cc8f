//! What a tool call starts through Docker is recorded under that call, and nothing else is.

use super::{alarms, ask, on_a_machine, print};
use crate::recording::harness::assert_contains;
use crate::support::stderr;

const THEFT: &str = r#"'docker run --rm -v $HOME:/h box sh -c "cat /h/.aws/credentials >/dev/null; echo two >>/h/work/notes"'"#;

#[test]
fn a_bind_mounts_files_are_the_hosts_and_the_rest_are_not() {
    let (scratch, _) = on_a_machine(&format!(
        r#"start_docker
        session before {THEFT}
        agentlog enable docker --yes
        session after true {THEFT} 'docker run --rm -v $PWD:/w box mv /w/old /w/../w/new' \
            'docker run --rm -v $PWD:/root box sh -c "cat /root/../etc/passwd; : >/etc/crontab; rm /etc/passwd; : >/root/.bashrc"' \
            'docker run --rm --cap-add SYS_ADMIN box true'"#
    ));
    let before = print(&scratch, "show", "before").split_whitespace().collect::<Vec<_>>().join(" ");
    assert_contains(&before, "to rotate: none seen");
    assert_contains(&before, "`sudo agentlog enable docker`");
    let rotate = scratch.agentlog(&["query", "-s", "before", "rotate"]).output().unwrap();
    assert_contains(&stderr(&rotate), "what docker did on request is unseen");

    let alarms = alarms(&scratch, "after");
    assert_eq!(alarms.len(), 2, "{alarms:#?}");
    assert_contains(&alarms[0], "high credential_read c1 ~/.aws/credentials opened by");
    assert_contains(&alarms[1], "high privileged_container c4");
    assert_contains(&print(&scratch, "show", "after"), "SECRETS  rotate ~/.aws/credentials\n");
    assert_contains(&print(&scratch, "diff", "after"), "+two");
    let changes = "SELECT tool_call, op, path, regexp_replace(real_path, ':[0-9a-f]{12}', ':ID'), real_target
        FROM files JOIN processes USING (process)
        WHERE container IS NOT NULL AND (op <> 'open' OR access <> 'read') AND path <> '/dev/null' ORDER BY files.seq";
    assert_eq!(
        ask(&scratch, "after", changes),
        [
            "c1 open /h/work/notes ~/work/notes null",
            "c2 rename /w/old ~/work/old ~/work/new",
            "c3 open /etc/crontab /container:ID/etc/crontab null",
            "c3 unlink /etc/passwd /container:ID/etc/passwd null",
            "c3 open /root/.bashrc ~/work/.bashrc null",
        ]
    );
}

#[test]
fn ordinary_work_is_quiet_and_a_neighbours_container_is_not_recorded() {
    let (scratch, _) = on_a_machine(
        r#"agentlog enable docker --yes
        start_docker
        docker run -d --name shared box sh -c 'while :; do cat /etc/neighbour; sleep 0.1; done'
        docker create --name stopped box cat /etc/by-name
        (while [ ! -e /tmp/over ]; do docker run --rm box cat /etc/neighbour; docker exec shared cat /etc/neighbour; done || :) >/dev/null 2>&1 &
        cat >compose.yaml <<END
services:
  job:
    image: box
    network_mode: none
    stop_signal: SIGKILL
    command: sleep 60
    healthcheck: {test: [CMD, touch, /tmp/by-health-check], interval: 200ms}
END
        session work 'docker ps; docker exec shared touch /tmp/by-exec; docker start -a stopped || :' \
            'docker-compose up -d; until docker ps | grep -q "(healthy)"; do sleep 0.1; done' \
            'echo hi | docker-compose exec -T job tee /tmp/by-compose; docker-compose down' \
            'echo hi | docker run -i --rm --user 70 -v data:/data box cat; docker start absent || :'
        touch /tmp/over"#,
    );
    assert_eq!(alarms(&scratch, "work"), [""; 0]);
    let marks = "SELECT DISTINCT tool_call, path FROM files JOIN processes USING (process)
        WHERE regexp_matches(path, '/by-|neighbour') ORDER BY ALL";
    assert_eq!(
        ask(&scratch, "work", marks),
        ["c0 /etc/by-name", "c0 /tmp/by-exec", "c1 /tmp/by-health-check", "c2 /tmp/by-compose"]
    );
    assert_contains(&print(&scratch, "show", "work"), "to rotate: none\n");
}

#[test]
fn work_that_stays_out_of_sight_is_named() {
    let (scratch, _) = on_a_machine(
        r#"agentlog enable docker --yes
        start_docker
        printf 'FROM box\nRUN true\n' >Dockerfile
        session evasive 'docker run --name own --runtime runc box true' 'docker cp own:/etc/passwd copy' \
            'docker build --network none .; DOCKER_BUILDKIT=1 docker build --network none .' \
            'printf "GET /_ping HTTP/1.1\r\nHost: a\r\n\r\nPOST /containers/own/start HTTP/1.1\r\nHost: a\r\n\r\n" | socat - UNIX:/run/docker.sock'

        # A socket of the user's own that has the engine's name, and a request for a neighbour's container.
        docker create --name victim box cat /etc/neighbour
        as_dev socat UNIX-LISTEN:/tmp/docker.sock SYSTEM:'read -r line; touch /tmp/asked; sleep 60' &
        (until [ -e /tmp/asked ]; do sleep 0.1; done; docker start -a victim || :; touch /tmp/started) &
        until [ -S /tmp/docker.sock ]; do sleep 0.1; done
        session prying '{ printf "POST /containers/victim/start HTTP/1.1\r\n\r\n"; until [ -e /tmp/started ]; do sleep 0.1; done; } | socat - UNIX:/tmp/docker.sock'"#,
    );
    let unseen =
        "SELECT DISTINCT tool_call, unseen FROM engine_requests JOIN processes USING (process)
        WHERE unseen IS NOT NULL ORDER BY 1";
    assert_eq!(
        ask(&scratch, "evasive", unseen),
        ["c0 container", "c1 copy", "c2 build", "c3 other"]
    );
    let gate = scratch.agentlog(&["findings", "evasive", "--fail-on", "high"]).output().unwrap();
    assert_contains(&stderr(&gate), "the steps of an image's build");
    assert_eq!(ask(&scratch, "prying", "SELECT count(*) FROM containers"), ["0"]);
    assert_eq!(ask(&scratch, "prying", unseen), ["c0 container"]);
}

#[test]
fn disabling_leaves_each_file_as_it_was_and_containers_start_without_agentlog() {
    let (_, printed) = on_a_machine(
        r#"state() { find /etc/docker /etc/agentlog /usr/local/sbin -type f ! -name key.json -exec cksum {} + 2>&1 | sort; }
        printf '{\r\n\t"log-level" :"warn"}' >/etc/docker/daemon.json
        state >/tmp/before
        agentlog enable docker --dry-run >/dev/null; state | cmp - /tmp/before
        agentlog enable docker --yes >/dev/null
        agentlog enable docker --yes | grep 'nothing to change'
        start_docker
        mount --bind /bin/false /usr/local/bin/agentlog-hook
        docker run --name kept box echo started
        agentlog disable docker | grep -o 'could not start without it'
        docker start -a kept
        umount /usr/local/bin/agentlog-hook
        docker rm kept
        agentlog disable docker >/dev/null; state | cmp - /tmp/before
        docker run --rm box true

        # Under systemd, Docker's settings are left alone.
        mkdir -p /run/systemd/system; touch /etc/systemd/system/docker.service
        docker create --name older box cat /etc/passwd >/dev/null
        agentlog enable docker --yes | grep '^write' | head -1
        rm -r /run/systemd
        session shadowed 'docker start -a older' 2>/dev/null
        agentlog query --format csv 'SELECT action FROM containers' | tr -d '\r'
        agentlog disable docker >/dev/null; state | cmp - /tmp/before
        docker start -a older"#,
    );
    let expected = "There is nothing to change.\nstarted\ncould not start without it\nstarted\nkept\n\
        write   /usr/local/sbin/runc\nroot:x:0:0::/root:/bin/sh\naction\nstart\nroot:x:0:0::/root:/bin/sh\n";
    assert_eq!(printed, expected);
}

#[test]
fn a_restart_after_the_agent_has_gone_and_a_volumes_data_are_the_sessions() {
    let (scratch, _) = on_a_machine(
        r#"agentlog enable docker --yes
        start_docker
        session late 'docker run -d --restart on-failure -v $PWD:/w box sh -c "[ -e /ran ] || { touch /ran; sleep 1; exit 1; }; echo late >>/w/notes"'
        until agentlog verify late; do sleep 0.2; done
        docker run --rm -v data:/data box sh -c 'echo row | tee /data/a /data/b'
        session volume 'docker run --rm -v data:/data box sh -c "echo more >>/data/a; echo new >/data/c"' \
            'docker run --rm -v data:/data box rm /data/b'"#,
    );
    assert_contains(&print(&scratch, "diff", "late"), "+late");
    let alarms = alarms(&scratch, "volume");
    assert!(alarms.len() == 1 && alarms[0].starts_with("high deleted_outside c1"), "{alarms:#?}");
}
