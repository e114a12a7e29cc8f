//! Says in which part of the machine a path lies. Every path is in exactly one area.

use agentlog_patterns::container;
use agentlog_patterns::path::below;

use crate::sensitive::is_agent_state;

/// Below the home.
const CACHES: [&str; 13] = [
    "/.cache",
    "/.npm",
    "/.node-gyp",
    "/.yarn",
    "/.bun/install",
    "/.rustup",
    "/.m2/repository",
    "/.gradle/caches",
    "/.cargo/registry",
    "/.cargo/git",
    "/.local/share/pnpm",
    "/.local/state/pnpm",
    "/go/pkg",
];
const CACHE_LOCKS: [&str; 2] = ["/.cargo/.package-cache", "/.cargo/.global-cache"];
const TEMPORARY: [&str; 5] = ["/tmp", "/var/tmp", "/dev/shm", "/run/user", "/run/lock"];
const SYSTEM: [&str; 7] = ["/usr", "/bin", "/sbin", "/etc", "/opt", "/nix", "/snap"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Area {
    Containers,
    Volumes,
    NodeModules,
    PythonPackages,
    Git,
    Kernel,
    Caches,
    AgentState,
    BuildOutput,
    Workspace,
    Home,
    Temporary,
    System,
    Elsewhere,
}

impl Area {
    /// A workspace or a home that is not known is empty.
    pub fn of(path: &str, workspace: &str, home: &str) -> Self {
        let within = |folder: &str| below(path, folder).filter(|_| !folder.is_empty());
        let is_in = |path, folders: &[&str]| folders.iter().any(|it| below(path, it).is_some());
        let has = |parts: &[&str]| parts.iter().any(|part| path.contains(part));
        let is_cache =
            |rest| is_in(rest, &CACHES) || CACHE_LOCKS.iter().any(|it| rest.starts_with(it));
        // The agent's own container is laid out like any machine.
        let local = container::split(path).map_or(path, |(_, inside)| inside);
        let is_in_volume = container::is_in_volume(path) && within(workspace).is_none();
        let is_kept_by_engine =
            !is_in_volume && container::is_engines(path, home) && within(workspace).is_none();
        if container::is_guests(path) || is_kept_by_engine {
            Self::Containers
        } else if has(&["/node_modules/"]) {
            Self::NodeModules
        } else if has(&["/site-packages/", "/dist-packages/", "/.venv/"]) {
            Self::PythonPackages
        } else if has(&["/.git/"]) {
            Self::Git
        } else if is_in_volume {
            Self::Volumes
        } else if is_in(path, &["/proc", "/sys", "/dev"]) && !path.starts_with("/dev/shm/") {
            Self::Kernel
        } else if within(home).is_some_and(is_cache) {
            Self::Caches
        } else if within(home).is_some() && is_agent_state(path, home) {
            Self::AgentState
        } else if let Some(rest) = within(workspace).filter(|_| !has(&["/../"])) {
            let is_built = rest.contains("/target/") || rest.contains("/__pycache__/");
            if is_built { Self::BuildOutput } else { Self::Workspace }
        } else if home != "/" && within(home).is_some() {
            Self::Home
        } else if is_in(local, &TEMPORARY) {
            Self::Temporary
        } else if is_in(local, &SYSTEM) || local.starts_with("/lib") {
            Self::System
        } else {
            Self::Elsewhere
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Containers => "containers",
            Self::Volumes => "volumes",
            Self::NodeModules => "node_modules",
            Self::PythonPackages => "Python packages",
            Self::Git => "git",
            Self::Kernel => "kernel",
            Self::Caches => "caches",
            Self::AgentState => "agent state",
            Self::BuildOutput => "build output",
            Self::Workspace => "workspace",
            Self::Home => "home",
            Self::Temporary => "temporary",
            Self::System => "system",
            Self::Elsewhere => "elsewhere",
        }
    }

    /// Whether a person would want to hear of a change there, which no tool makes for itself.
    pub fn is_told(self) -> bool {
        matches!(self, Self::Workspace | Self::Home | Self::System | Self::Elsewhere)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_particular_area_wins() {
        for (path, area) in [
            ("/h/w/src/a.rs", Area::Workspace),
            ("/h/w/target/a", Area::BuildOutput),
            ("/h/w/../x", Area::Home),
            ("/h/w/.git/HEAD", Area::Git),
            ("/h/.cargo/.package-cache-mutate", Area::Caches),
            ("/h/.npmrc", Area::Home),
            ("/container:0123456789ab/app/node_modules/a", Area::Containers),
            ("/container:agent/tmp/a", Area::Temporary),
            ("/home", Area::Elsewhere),
            ("/dev/shm/a", Area::Temporary),
            ("/lib64/ld.so", Area::System),
        ] {
            assert_eq!(Area::of(path, "/h/w", "/h"), area, "{path}");
        }
        assert_eq!(Area::of("/srv/a", "", ""), Area::Elsewhere);
    }
}
