//! Opens and changes of files.

use serde::{Deserialize, Serialize};

use super::{Word, is_default};

/// Where a file is, and how that is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// Absolute, in the process's mount namespace, and unaffected by `chroot`. A path that was
    /// cut begins or ends with `…`.
    pub path: String,
    /// `path` is a directory joined with the name that the process passed, `..` and all.
    /// Otherwise it comes from the kernel's own file object.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unresolved: bool,
    /// What the process passed, where a resolved `path` does not end with it: a symlink was followed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// An unresolved `path` with its directory as resolved just afterwards, where that differs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inferred: Option<String>,
    /// The same file in the recorder's view, where a bind mount gave it another path. A container's
    /// own file has none there, and gets one that begins with `/container:`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub origin: Option<String>,
    /// Whose view `path` is, when that is not the recorder's mount namespace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mount_ns: Option<u32>,
    /// The process's root directory, when it is in a `chroot`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub root: Option<String>,
    /// The short id of the container whose view `path` is.
    #[serde(default, skip_serializing_if = "is_default")]
    pub container: Option<String>,
    /// The file has no name any more, or never had one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub deleted: bool,
    /// Present when `path` is not whole: its true length, or 0 if that is not known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cut: Option<u32>,
}

impl Location {
    /// The best known path in the recorder's own view.
    pub fn real_path(&self) -> &str {
        self.origin.as_ref().or(self.inferred.as_ref()).unwrap_or(&self.path)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    #[default]
    Read,
    Write,
    ReadWrite,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Open {
    #[serde(flatten)]
    pub file: Location,
    pub access: Access,
    /// Of `create`, `exclusive`, `truncate`, `append`, `directory`, `path` and `tmpfile`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flags: Vec<Word>,
    /// This call made the file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub created: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Word>,
    /// An io_uring request whose result the kernel never reported.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unconfirmed: bool,
}

impl Open {
    pub fn has_flag(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given == flag)
    }

    /// Whether it changes the file or gets the means to. Even a read-only open can make a file or
    /// empty it. Every other line about a file is a write.
    pub fn writes(&self) -> bool {
        self.access != Access::Read || self.created || self.has_flag("truncate")
    }

    pub(super) fn plain_read(&self) -> Option<&str> {
        // With no `..`, so that a new field cannot be forgotten here.
        match self {
            Self {
                file:
                    Location {
                        path,
                        unresolved: false,
                        name: None,
                        inferred: None,
                        origin: None,
                        mount_ns: None,
                        root: None,
                        container: None,
                        deleted: false,
                        cut: None,
                    },
                access: Access::Read,
                flags,
                created: false,
                error: None,
                unconfirmed: false,
            } if flags.is_empty() => Some(path),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    #[default]
    Unlink,
    Rename,
    Mkdir,
    Rmdir,
    Link,
    Symlink,
    Truncate,
    Chmod,
    Chown,
    Mknod,
}

/// Any other call that changes a file. Its operation is the line's kind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    #[serde(skip)]
    pub operation: Operation,
    /// For `rename` the old name. For `link` and `symlink` the new link.
    #[serde(flatten)]
    pub file: Location,
    /// For `rename` the new name. For `link` the existing file. For `symlink` the link's text,
    /// which need not be absolute.
    #[serde(default, skip_serializing_if = "is_default")]
    pub target: Option<Location>,
    /// Of `exchange` and `no_replace`, or the type of file for `mknod`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub flags: Vec<Word>,
    /// Permission bits in octal, such as `0755`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mode: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub uid: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub gid: Option<u32>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub length: Option<u64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub error: Option<Word>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub unconfirmed: bool,
}
