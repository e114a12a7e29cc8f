//! Recognises the services that act for their caller, out of the recorder's sight.

const DOCKER_PORTS: [u16; 2] = [2375, 2376];

/// The service at an address, going by its well-known names.
pub fn service(address: &str, port: Option<u16>) -> Option<&'static str> {
    if let Some(port) = port {
        return DOCKER_PORTS.contains(&port).then_some("docker");
    }
    let (folder, name) = address.rsplit_once('/').unwrap_or(("", address));
    let parent = folder.rsplit('/').next().unwrap_or(folder);
    Some(match name {
        "docker.sock" | "podman.sock" | "buildkitd.sock" => "docker",
        "containerd.sock" | "containerd.sock.ttrpc" | "crio.sock" => "containerd",
        "private" | "io.systemd.Manager" if parent == "systemd" => "systemd",
        "io.systemd.Resolve" => "resolved",
        "system_bus_socket" => "dbus",
        "bus" if folder.contains("/user/") => "dbus",
        _ if name.starts_with("dbus-") => "dbus",
        _ if parent.starts_with("tmux-") => "tmux",
        _ if parent.starts_with("S-") && folder.contains("/screen/") => "screen",
        "S.gpg-agent.ssh" | "openssh_agent" | "ssh-agent" => "ssh-agent",
        "ssh" if matches!(parent, "keyring" | "gcr") => "ssh-agent",
        _ if name.starts_with("ssh-agent.") || folder.ends_with("/.ssh/agent") => "ssh-agent",
        _ if name.starts_with("agent.") && parent.starts_with("ssh-") => "ssh-agent",
        _ if parent == "WSL" && name.ends_with("_interop") => "windows",
        _ if agentlog_agents::is_daemon_socket(address) => "agent-daemon",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_services_by_their_usual_addresses() {
        for (address, expected) in [
            ("/run/user/1000/docker.sock", Some("docker")),
            ("/run/containerd/containerd.sock", Some("containerd")),
            ("/run/user/1000/systemd/private", Some("systemd")),
            ("/run/systemd/resolve/io.systemd.Resolve", Some("resolved")),
            ("/run/user/1000/bus", Some("dbus")),
            ("@/tmp/dbus-Xy12", Some("dbus")),
            ("/tmp/tmux-1000/default", Some("tmux")),
            ("/tmp/ssh-Ab3/agent.77", Some("ssh-agent")),
            ("/run/WSL/8_interop", Some("windows")),
            ("/run/systemd/journal/socket", None),
            ("/run/postgresql/.s.PGSQL.5432", None),
        ] {
            assert_eq!(service(address, None), expected, "{address}");
        }
        assert_eq!(service("127.0.0.1", Some(2375)), Some("docker"));
    }
}
