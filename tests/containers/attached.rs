//! An agent that is itself in a container.

use super::{alarms, ask, on_a_machine, print};
use crate::recording::harness::assert_contains;
use crate::support::{AGENTLOG, Scratch, secluded};

/// An agent in a shell script, for an image that has no C library.
const AGENT: &str = r#"cat >/opt/agent.sh <<'END'
report() { echo "{\"event\": \"$1\", \"id\": \"c0\", \"tool\": \"shell\", \"input\": {\"command\": \"$2\"}}" | /agentlog-hook generic; }
report tool_call "$1"; /bin/sh -c "$1"; report tool_result
END
"#;

#[test]
fn attach_covers_the_whole_container_and_reads_its_own_files() {
    let (scratch, _) = on_a_machine(&format!(
        r#"{AGENT}
        mkdir /opt/app; echo "the host's" >/opt/app/main.c
        start_docker
        docker run -d --name agent -w /opt/app -e HOME=/root -v $HOME/.aws:/keys box \
            sh -c 'echo first >main.c; until [ -e /tmp/over ]; do sleep 0.1; done'
        docker run -d --name other box sleep 60
        docker exec -d agent sh -c 'until [ -e /tmp/go ]; do sleep 0.1; done; touch /tmp/by-earlier-exec'
        docker cp /usr/local/bin/agentlog-hook agent:/; docker cp /opt/agent.sh agent:/
        agentlog attach --name inside $(docker inspect -f '{{{{.State.Pid}}}}' agent)
        until agentlog query --format csv "FROM events WHERE kind = 'snapshot'" 2>&1 | grep -q snapshot; do sleep 0.1; done
        docker exec other touch /tmp/by-neighbour
        docker exec agent sh /agent.sh 'echo second >>main.c; cat /keys/credentials; touch /tmp/go'
        docker exec agent sh -c 'until [ -e /tmp/by-earlier-exec ]; do sleep 0.1; done; touch /tmp/over' || :
        until agentlog verify inside; do sleep 0.1; done"#
    ));
    let session = "SELECT cwd, home, username FROM sessions";
    assert_eq!(
        ask(&scratch, "inside", session),
        ["/container:agent/opt/app /container:agent/root null"]
    );
    let marks = "SELECT DISTINCT real_path FROM files WHERE contains(path, '/by-')";
    assert_eq!(ask(&scratch, "inside", marks), ["/container:agent/tmp/by-earlier-exec"]);
    assert_contains(&print(&scratch, "diff", "inside"), " first\n+second\n");
    let alarms = alarms(&scratch, "inside");
    assert!(
        alarms.len() == 1 && alarms[0].starts_with("high credential_read c0 ~/.aws/"),
        "{alarms:#?}"
    );
}

#[test]
fn an_agent_in_a_sessions_container_reports_through_the_mounted_socket() {
    let (scratch, _) = on_a_machine(&format!(
        r#"{AGENT}
        agentlog enable docker --yes
        start_docker
        agentlog run --name boxed -- docker run --rm --user 4100 -v /run/agentlog/hooks:/run/agentlog/hooks:ro \
            -v /usr/local/bin/agentlog-hook:/agentlog-hook:ro -v /opt/agent.sh:/agent.sh -v $PWD:/w box \
            sh /agent.sh 'echo two >>/w/notes'"#
    ));
    let edits = "SELECT tool_call, real_path FROM files JOIN processes USING (process) WHERE path = '/w/notes'";
    assert_eq!(ask(&scratch, "boxed", edits), ["c0 ~/work/notes"]);
    assert_eq!(alarms(&scratch, "boxed"), [""; 0]);
}

#[test]
fn as_a_containers_first_process_run_closes_the_ledger() {
    let (scratch, printed) = on_a_machine(
        r#"start_docker
        mounts=$(for it in /usr /lib /lib64; do [ ! -e $it ] || echo "-v $it:$it:ro"; done)
        mkdir -p $AGENTLOG_STORE
        docker run --rm --cap-add SYS_ADMIN --cap-add SYS_PTRACE --cap-add DAC_READ_SEARCH \
            $mounts -v $AGENTLOG_STORE:/var/lib/agentlog -v $PWD:/w -w /w box \
            /usr/local/bin/agentlog run --quiet --name first -- sh -c 'sleep 600 & echo two >>notes; exit 7' || echo $?"#,
    );
    assert_eq!(printed, "7\n");
    assert_eq!(ask(&scratch, "first", "SELECT verdict, survivors FROM sessions"), ["complete 1"]);
    assert_contains(&print(&scratch, "diff", "first"), "+two");
}

#[test]
fn a_hook_in_another_network_namespace_is_heard() {
    let scratch = Scratch::new();
    let script = format!(
        r#"echo '{{"event": "prompt", "text": "hello"}}' | unshare --net {AGENTLOG} hook generic"#
    );
    secluded(|| scratch.record_shell(&script));
    assert_eq!(scratch.value("SELECT text FROM prompts"), "hello");
}
