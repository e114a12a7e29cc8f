//! What a session starts out holding.

use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::net::UnixListener;
use std::{fs, io};

use super::{run, table, write_in_home};
use crate::support::{Scratch, succeed};

#[test]
fn is_sealed_before_the_first_exec_as_the_agents_own_user() -> io::Result<()> {
    let scratch = Scratch::new();
    write_in_home(&scratch, ".aws/credentials", "CANARY");
    write_in_home(&scratch, ".netrc", "CANARY");
    fs::set_permissions(scratch.home.join(".netrc"), fs::Permissions::from_mode(0o600))?;
    let socket = scratch.home.join("agent.sock");
    let _listener = UnixListener::bind(&socket)?;
    chown(&socket, Some(4242), None)?;

    let mut command = run(&scratch, &["--user", "4242"]);
    command.env("SSH_AUTH_SOCK", &socket).env("SHOP_API_KEY", "CANARY").env("COLOUR", "CANARY");
    succeed(command.env("DATABASE_URL", "postgres://shop:CANARY@localhost/shop").arg("true"));

    let held = "SELECT kind, scope FROM grants
        WHERE kind IN ('user', 'group', 'capability', 'credential', 'secret') OR scope LIKE 'ssh-agent%'
        ORDER BY ALL";
    assert_eq!(
        table(&scratch, held),
        [
            "credential ~/.aws/credentials",
            "group 4242",
            "secret DATABASE_URL",
            "secret SHOP_API_KEY",
            "socket ssh-agent ~/agent.sock",
            "user 4242",
        ]
    );
    let lines = scratch.lines();
    let position = |kind: &str| lines.iter().position(|line| line["kind"] == kind).unwrap();
    assert!(position("inherited") < position("exec"));
    let inherited = &lines[position("inherited")];
    assert!(inherited["environment"].as_array().unwrap().contains(&"COLOUR".into()));
    assert!(inherited["namespaces"]["mnt"].is_u64() && inherited["cgroup"].is_string());
    assert_eq!(inherited["descriptors"][0], serde_json::json!({"fd": 0, "target": "/dev/null"}));
    assert!(!format!("{lines:?}").contains("CANARY"));
    Ok(())
}
