//! What can be told of containers from paths and command lines.

use crate::path::below;

/// A container's own files have no path on the host, so they are given one that begins with this.
const PREFIX: &str = "/container:";
/// In place of an id: the container that a session is attached to. It is the agent's whole machine.
pub const AGENTS_OWN: &str = "agent";

/// The folder that stands for a container's root.
pub fn root(id: &str) -> String {
    format!("{PREFIX}{id}")
}

/// The container that a file is in, and its path there, if it has none on the host.
pub fn split(path: &str) -> Option<(&str, &str)> {
    let rest = path.strip_prefix(PREFIX)?;
    Some(rest.split_at(rest.find('/').unwrap_or(rest.len())))
}

/// Whether a file belongs to a container that the session started or entered.
pub fn is_guests(path: &str) -> bool {
    split(path).is_some_and(|(id, _)| id != AGENTS_OWN)
}

/// As the engines print it.
pub fn short_id(id: &str) -> &str {
    if is_id(id) { &id[..12] } else { id }
}

pub fn is_id(word: &str) -> bool {
    word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a path of the host lies in one of an engine's layers, or among a container's own files.
/// An engine's folder can be anywhere, so this goes by what it calls the folders in there.
pub fn is_layer(path: &str) -> bool {
    const HOLDERS: [&str; 7] =
        ["containers", "dir", "graph", "overlay", "overlay2", "overlayfs", "subvolumes"];
    let holds = |name: &str| HOLDERS.contains(&name) || name.ends_with("-containers");
    path.len() > 64
        && path.split('/').zip(path.split('/').skip(1)).any(|(up, name)| is_id(name) && holds(up))
}

/// Whether a path of the host lies in a volume, whose data outlives its containers.
pub fn is_in_volume(path: &str) -> bool {
    path.split_once("/volumes/").is_some_and(|(_, rest)| rest.split('/').nth(1) == Some("_data"))
}

/// Whether an engine keeps its images or its state there.
pub fn is_engines(path: &str, home: &str) -> bool {
    const SYSTEM: [&str; 11] = [
        "/run/containerd",
        "/run/containers",
        "/run/crun",
        "/run/docker",
        "/run/libpod",
        "/run/netns",
        "/run/runc",
        "/var/cache/containers",
        "/var/lib/cni",
        "/var/lib/containers",
        "/var/lib/docker",
    ];
    let is_in = |path, folders: &[&str]| folders.iter().any(|it| below(path, it).is_some());
    is_layer(path)
        || is_in(path, &SYSTEM)
        || path
            .strip_prefix("/var")
            .is_some_and(|rest| rest.starts_with("/run/") && is_in(rest, &SYSTEM))
        || below(path, home).is_some_and(|rest| is_in(rest, &["/.local/share/containers"]))
}

/// Whether a program is the one that rootless Podman leaves asleep until its user logs out.
pub fn is_placeholder(program: &str, argv: &[String]) -> bool {
    ["/usr/bin/catatonit", "/usr/libexec/catatonit/catatonit", "/usr/libexec/podman/catatonit"]
        .contains(&program)
        && matches!(argv, [_, option] if option == "-P")
}

/// An engine's call of an OCI runtime that starts a process in a container.
#[derive(Debug, PartialEq)]
pub struct RuntimeCall<'a> {
    pub id: &'a str,
    /// The container is running already.
    pub is_exec: bool,
    /// Engines name it after the exec, if it is one.
    pub pid_file: &'a str,
}

impl<'a> RuntimeCall<'a> {
    /// Every runtime takes the same arguments, so its name does not matter.
    pub fn parse(arguments: &'a [String]) -> Option<Self> {
        let (id, options) = arguments.split_last()?;
        let at = options.iter().position(|word| word == "--pid-file")?;
        let is_verb =
            |word: &&String| ["create", "run", "restore", "exec"].contains(&word.as_str());
        let verb = options[..at].iter().find(is_verb)?;
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.+".contains(&byte);
        let is_name = (12..=128).contains(&id.len()) && id.bytes().all(is_plain);
        let pid_file = options.get(at + 1)?;
        is_name.then_some(Self { id, is_exec: verb == "exec", pid_file })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtimes_call_is_known_by_its_arguments() {
        for (line, is_exec) in [
            (
                "--root /r --log-format json create --bundle /b --pid-file /b/p 0123456789ab",
                Some(false),
            ),
            ("--systemd-cgroup exec --pid-file /p --process /f -d 0123456789ab", Some(true)),
            ("--root /r start 0123456789ab", None),
            ("run --pid-file /p ../../../etc/x", None),
            ("--pid-file /run/a.pid run 0123456789ab", None),
        ] {
            let words = shell_words::split(line).unwrap();
            assert_eq!(RuntimeCall::parse(&words).map(|it| it.is_exec), is_exec, "{line}");
        }
    }

    #[test]
    fn a_layer_is_known_wherever_the_engine_keeps_it() {
        let id = "ab".repeat(32);
        assert!(is_layer(&format!("/srv/d/overlay2/{id}/merged/etc")));
        assert!(is_layer(&format!("/h/.local/share/containers/storage/vfs/dir/{id}")));
        assert!(!is_layer(&format!("/h/w/runs/{id}/log")));
        assert!(is_in_volume("/srv/d/volumes/pg/_data/base"));
        assert!(!is_in_volume("/h/w/volumes/pg/base"));
    }
}
