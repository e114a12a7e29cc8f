//! What a process has around it, where that is not what the recorder has: its container and its mounts.

use std::rc::Rc;

use agentlog_patterns::container;

use crate::worker::capture::view::below;

/// A child starts with its parent's.
#[derive(Clone, Default)]
pub struct Surroundings {
    /// The short id. A runtime has it too, while it sets the container up.
    pub container: Option<Rc<str>>,
    /// It runs one of the container's own programs, and so is not the runtime.
    pub is_inside: bool,
    /// The mount namespace that the runtime was started in, unless it is the recorder's.
    pub runtimes_namespace: Option<u32>,
    pub mounts: Option<Rc<MountTable>>,
}

/// The mounts of another namespace.
#[derive(Clone, Default)]
pub struct MountTable {
    pub namespace: Option<u32>,
    /// Each mount point, and where the recorder sees that folder. A later one covers an earlier.
    pub points: Vec<(Vec<u8>, Option<Vec<u8>>)>,
}

impl Surroundings {
    pub fn of_the_agents_container() -> Self {
        Self { container: Some(container::AGENTS_OWN.into()), is_inside: true, ..Self::default() }
    }

    /// Whether a mount namespace is the container's.
    pub fn is_beyond_runtime(&self, namespace: Option<u32>) -> bool {
        namespace.is_some() && namespace != self.runtimes_namespace
    }

    /// The container whose programs and accounts these are.
    pub fn inside(&self) -> Option<String> {
        self.container.as_deref().filter(|_| self.is_inside).map(String::from)
    }
}

impl MountTable {
    /// Where the recorder sees a path. A `..` is taken to follow no symlink.
    pub fn locate(&self, path: &[u8]) -> Option<Vec<u8>> {
        let mut plain = Vec::new();
        for name in path.split(|byte| *byte == b'/').skip(1) {
            match name {
                b".." => plain.truncate(memchr::memrchr(b'/', &plain).unwrap_or(0)),
                name => plain.extend([b"/", name].concat()),
            }
        }
        let (rest, origin) = self
            .points
            .iter()
            .rev()
            .find_map(|(point, origin)| Some((below(&plain, point)?, origin)))?;
        Some([origin.as_deref()?, rest].concat())
    }
}
