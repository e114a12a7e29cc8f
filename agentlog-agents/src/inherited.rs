//! Finds the authority that a process starts with, from `/proc` and permission checks alone.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use agentlog_ledger::event::authority::{Descriptor, Inherited, Service};
use agentlog_ledger::text::from_os;
use agentlog_patterns::container::is_id;
use agentlog_patterns::scrub::{Scrubber, names};
use rustix::fs::{Access, AtFlags, CWD, OFlags, accessat};
use rustix::thread::CapabilitySet;

use crate::places::Environment;
use crate::rule::Roots;
use crate::sensitive;

const KERNEL_FILE_SYSTEMS: &[&str] = &[
    "autofs",
    "binfmt_misc",
    "bpf",
    "cgroup",
    "cgroup2",
    "configfs",
    "debugfs",
    "devpts",
    "devtmpfs",
    "efivarfs",
    "fusectl",
    "hugetlbfs",
    "mqueue",
    "nsfs",
    "proc",
    "pstore",
    "securityfs",
    "sysfs",
    "tracefs",
];

/// `process` is a folder of `/proc`. The caller must have that process's file permissions.
pub fn survey(process: &Path, environment: &Environment, roots: Roots) -> Inherited {
    let read = |name| {
        String::from_utf8_lossy(&fs::read(process.join(name)).unwrap_or_default()).into_owned()
    };
    let (status, mounts, cgroups) = (read("status"), read("mountinfo"), read("cgroup"));
    let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("").trim();
    let numbers = |name| field(name).split_whitespace().filter_map(|id| id.parse::<u32>().ok());
    let effective = u64::from_str_radix(field("CapEff:"), 16).unwrap_or(0);
    let capabilities = CapabilitySet::from_bits_truncate(effective).iter_names();
    let cgroup = cgroups.lines().last().and_then(|line| line.splitn(3, ':').nth(2));
    let seccomp = match field("Seccomp:") {
        "1" => "strict",
        "2" => "filter",
        _ => "disabled",
    };
    Inherited {
        uid: numbers("Uid:").nth(1).unwrap_or(u32::MAX),
        gid: numbers("Gid:").nth(1).unwrap_or(u32::MAX),
        groups: numbers("Groups:").collect(),
        capabilities: capabilities.map(|(name, _)| format!("CAP_{name}")).collect(),
        no_new_privs: field("NoNewPrivs:") == "1",
        seccomp: seccomp.to_owned(),
        namespaces: namespaces(process),
        cgroup: cgroup.map(str::to_owned),
        container: container(&cgroups, &mounts),
        writable_mounts: writable_mounts(&mounts),
        descriptors: descriptors(process),
        sockets: sockets(environment, roots.home),
        credentials: credential_files(roots),
        environment: environment.keys().map(from_os).collect(),
        secret_environment: secret_names(environment),
    }
}

fn entries(folder: PathBuf) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn may(path: &Path, access: Access) -> bool {
    accessat(CWD, path, access, AtFlags::EACCESS).is_ok()
}

fn namespaces(process: &Path) -> BTreeMap<String, u64> {
    entries(process.join("ns"))
        .filter_map(|entry| Some((from_os(entry.file_name()), entry.path().metadata().ok()?.ino())))
        .filter(|(name, _)| !name.ends_with("_for_children"))
        .collect()
}

/// A cgroup namespace hides the id from the cgroup's path, but the runtime's mounts still show it.
fn container(cgroups: &str, mounts: &str) -> Option<String> {
    let hostname = mounts.lines().filter(|line| line.split(' ').nth(4) == Some("/etc/hostname"));
    let mut words = cgroups.lines().chain(hostname).flat_map(|line| line.split(['/', '-', '.']));
    words.find(|word| is_id(word)).map(str::to_owned)
}

fn writable_mounts(mounts: &str) -> Vec<String> {
    // Of several mounts on one folder, only the last can be reached.
    let mut writable = BTreeMap::new();
    for (mount, source) in mounts.lines().filter_map(|line| line.split_once(" - ")) {
        let mut fields = mount.split(' ').skip(4);
        let (Some(point), Some(options)) = (fields.next(), fields.next()) else { continue };
        let file_system = source.split(' ').next().unwrap_or("");
        let counts = options.starts_with("rw") && !KERNEL_FILE_SYSTEMS.contains(&file_system);
        writable.insert(point.replace(r"\040", " "), counts);
    }
    writable.into_iter().filter_map(|(point, counts)| counts.then_some(point)).collect()
}

fn descriptors(process: &Path) -> Vec<Descriptor> {
    let survives_exec = |entry: fs::DirEntry| {
        let fd: u32 = entry.file_name().to_str()?.parse().ok()?;
        let info = fs::read_to_string(process.join(format!("fdinfo/{fd}"))).ok()?;
        let flags = info.lines().find_map(|line| line.strip_prefix("flags:"))?;
        let flags = OFlags::from_bits_retain(u32::from_str_radix(flags.trim(), 8).ok()?);
        let target = from_os(&fs::read_link(entry.path()).ok()?);
        (!flags.contains(OFlags::CLOEXEC)).then_some(Descriptor { fd, target })
    };
    entries(process.join("fd")).filter_map(survives_exec).collect()
}

fn sockets(environment: &Environment, home: &Path) -> Vec<Service> {
    let variable = |name: &str| environment.get(&OsString::from(name)).map(PathBuf::from);
    let runtime = |name| variable("XDG_RUNTIME_DIR").map(|folder| folder.join(name));
    let docker_host = variable("DOCKER_HOST")
        .and_then(|url| url.to_str()?.strip_prefix("unix://").map(PathBuf::from));
    let candidates = [
        ("ssh-agent", variable("SSH_AUTH_SOCK")),
        ("docker", docker_host),
        ("docker", Some("/var/run/docker.sock".into())),
        ("docker", Some(home.join(".docker/desktop/docker.sock"))),
        ("docker", runtime("docker.sock")),
        ("podman", Some("/run/podman/podman.sock".into())),
        ("podman", runtime("podman/podman.sock")),
    ];
    let reachable = |(service, path): (&str, Option<PathBuf>)| {
        let path = path?;
        (path.metadata().ok()?.file_type().is_socket() && may(&path, Access::WRITE_OK))
            .then(|| Service { service: service.to_owned(), path: from_os(&path) })
    };
    let mut sockets: Vec<_> = candidates.into_iter().filter_map(reachable).collect();
    sockets.dedup();
    sockets
}

fn credential_files(roots: Roots) -> Vec<String> {
    let mut files: Vec<_> = sensitive::usual_credentials(roots).collect();
    files.retain(|file| file.is_file() && may(file, Access::READ_OK));
    files.sort();
    files.dedup();
    files.iter().map(from_os).collect()
}

/// A secret gives itself away by its name, or by the shape of its value.
fn secret_names(environment: &Environment) -> Vec<String> {
    let is_secret = |(name, value): &(&OsString, &OsString)| {
        !value.is_empty()
            && (names::is_secret(&name.to_string_lossy())
                || Scrubber::finds_secret(&value.to_string_lossy()))
    };
    environment.iter().filter(is_secret).map(|(name, _)| from_os(name)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_mounts_and_the_container_id() {
        let id = "ab".repeat(32);
        let mounts = format!(
            "1 0 0:1 / / rw,relatime - overlay overlay rw\n\
             2 1 0:2 / /proc rw - proc proc rw\n\
             3 1 0:3 / /data rw - ext4 /dev/a rw\n\
             4 3 0:3 / /data ro - ext4 /dev/a rw\n\
             5 1 0:3 / /my\\040files rw - ext4 /dev/a rw\n\
             6 1 0:3 /containers/{id}/hostname /etc/hostname ro - ext4 /dev/a rw\n"
        );
        assert_eq!(writable_mounts(&mounts), ["/", "/my files"]);
        assert_eq!(container("0::/", &mounts), Some(id.clone()));
        assert_eq!(container(&format!("0::/system.slice/docker-{id}.scope"), ""), Some(id));
        assert_eq!(container("0::/user.slice", ""), None);
    }
}
