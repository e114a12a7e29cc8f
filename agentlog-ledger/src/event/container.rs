//! Containers, and what the session asks of their engine.

use serde::{Deserialize, Serialize};

use super::{Word, is_default};

/// The line's process is an OCI runtime, such as runc, and all that descends from it is the
/// container's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Container {
    pub id: String,
    /// `start`, or `exec` for a further process in one that is running.
    pub action: Word,
}

/// A request to Docker or Podman that does more than ask. It is sealed once its outcome is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EngineRequest {
    /// The method and the path, without a version or a query: `POST /containers/web/start`. It is
    /// empty if the request could not be read.
    pub request: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub status: Option<u16>,
    /// The kind of work, if it is not in the record: `container`, `exec`, `build`, `copy` or `other`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unseen: Option<Word>,
}
