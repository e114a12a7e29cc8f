//! Podman stays in the tree, unless it is asked through its socket.

use super::{alarms, ask, on_a_machine, print};
use crate::recording::harness::assert_contains;

#[test]
fn rootless_work_is_quiet_with_either_runtime_and_the_session_ends() {
    let (scratch, _) = on_a_machine(
        r#"work='-v $PWD:/w box sh -c "cat /root/.ssh/id_rsa; : >/etc/crontab; echo two >>/w/notes"'
        session work 'podman import /opt/image.tar box' "podman run --rm $work" "podman --runtime runc run --rm $work"
        session theft 'podman run --rm -v $HOME/.aws:/x box cat /x/credentials'"#,
    );
    assert_eq!(alarms(&scratch, "work"), [""; 0]);
    let summary = print(&scratch, "show", "work");
    for part in ["RECORD   complete", "2 containers, no privilege gained", "workspace: 1 edited"] {
        assert_contains(&summary, part);
    }
    assert_contains(
        &alarms(&scratch, "theft").concat(),
        "high credential_read c0 ~/.aws/credentials",
    );
}

#[test]
fn containers_of_the_service_are_recorded_once_that_is_enabled() {
    let (scratch, _) = on_a_machine(
        r#"agentlog enable podman --yes
        as_dev podman import /opt/image.tar box
        as_dev podman system service --time 0 unix:///run/user/4100/podman.sock &
        until [ -S /run/user/4100/podman.sock ]; do sleep 0.1; done
        remote='podman --url unix:///run/user/4100/podman.sock'
        session remote "$remote run -d --name job -v \$PWD:/w box sleep 60" \
            "$remote exec job touch /w/by-exec" "$remote kill job" 'podman run --rm box touch /tmp/by-itself' \
            "$remote run --rm box touch /tmp/by-attaching"
        agentlog disable podman
        [ ! -e /etc/agentlog ] && [ ! -e /etc/containers/containers.conf.d ]
        as_dev podman start job"#,
    );
    assert_eq!(alarms(&scratch, "remote"), [""; 0]);
    let marks = "SELECT DISTINCT tool_call, path FROM files JOIN processes USING (process)
        WHERE contains(path, '/by-') AND container IS NOT NULL ORDER BY ALL";
    assert_eq!(
        ask(&scratch, "remote", marks),
        ["c1 /w/by-exec", "c3 /tmp/by-itself", "c4 /tmp/by-attaching"]
    );
    assert_contains(&print(&scratch, "show", "remote"), "to rotate: none\n");
}
