//! Follows a path that an agent may have had a hand in, so that root is not led elsewhere.
//!
//! Each step opens the next from a descriptor, so nothing can be swapped between a check and its
//! use. Root follows only a link that root alone could have made. Other users follow any.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{self, AtFlags, CWD, Mode, OFlags, StatVfsMountFlags};
use rustix::io::Errno;
use tempfile::TempDir;

pub const MAX_LINKS: u32 = 40;
pub const STICKY: u32 = 0o1000;
const LOOK: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

/// A name in a folder that is held open. Nothing need have that name yet.
pub struct Place {
    folder: File,
    /// How the folder was reached, for messages.
    route: PathBuf,
    name: OsString,
    /// The name is one of the kernel's own links, such as `/proc/self/fd/1`.
    is_descriptor: bool,
    links: u32,
}

impl Place {
    /// Where `path` is, without following its last part. `create` is the mode of missing folders.
    pub fn at(path: &Path, create: Option<u32>) -> io::Result<Self> {
        let start = if path.is_absolute() { "/" } else { "." };
        let (folder, route) = (locate(start.as_ref())?, PathBuf::new());
        Self { folder, route, name: ".".into(), is_descriptor: false, links: 0 }.walk(path, create)
    }

    /// What reading `path` leads to.
    pub fn of_input(path: &Path) -> io::Result<Self> {
        Self::at(path, None)?.follow(|_| true)
    }

    /// What writing `path` leads to. Root follows a last link only on the way to a descriptor,
    /// as with `/dev/stdout`.
    pub fn of_output(path: &Path) -> io::Result<Self> {
        Self::at(path, None)?
            .follow(|route| !is_root() || route == "/dev" || route.starts_with("/proc"))
    }

    /// A name inside a folder, reached through no link in that folder, whoever is asking.
    pub fn below(folder: &Path, name: &str) -> io::Result<Self> {
        let mut place = Self::of_input(folder)?;
        for part in name.split('/') {
            place = place.enter(part.as_ref())?;
        }
        Ok(place)
    }

    fn walk(mut self, path: &Path, create: Option<u32>) -> io::Result<Self> {
        for component in path.components() {
            if component == Component::RootDir {
                (self.folder, self.route) = (locate("/".as_ref())?, "/".into());
                continue;
            }
            if let (Some(mode), None) = (create, self.status()?) {
                match fs::mkdirat(&self.folder, &self.name, Mode::from_raw_mode(mode)) {
                    Ok(()) | Err(Errno::EXIST) => {}
                    Err(error) => return Err(error.into()),
                }
            }
            self = self.follow(|_| true)?.enter(component.as_os_str())?;
        }
        Ok(self)
    }

    /// Goes into the folder that has this name, and on to `next` in it.
    fn enter(mut self, next: &OsStr) -> io::Result<Self> {
        if self.name != "." {
            self.folder = self.open(OFlags::PATH | OFlags::DIRECTORY, 0)?;
            self.route.push(&self.name);
        }
        Ok(Self { name: next.into(), is_descriptor: false, ..self })
    }

    fn follow(mut self, may_follow_in: impl Fn(&Path) -> bool) -> io::Result<Self> {
        while let Some(link) = self.status()?.filter(Metadata::is_symlink) {
            if !may_follow_in(&self.route) || (is_root() && !self.is_roots(&link)?) {
                return Err(self.refusal("is a link, which root does not follow"));
            }
            if fs::fstatfs(&self.folder)?.f_type == fs::PROC_SUPER_MAGIC {
                return Ok(Self { is_descriptor: true, ..self });
            }
            self.links += 1;
            if self.links > MAX_LINKS {
                return Err(Errno::LOOP.into());
            }
            let target = fs::readlinkat(&self.folder, &self.name, Vec::new())?;
            self.name = ".".into();
            self = self.walk(Path::new(OsStr::from_bytes(target.as_bytes())), None)?;
        }
        Ok(self)
    }

    /// Whether nobody but root can have put this here, or can replace it.
    fn is_roots(&self, entry: &Metadata) -> io::Result<bool> {
        let folder = self.folder.metadata()?;
        let is_kept = folder.uid() == 0 && folder.mode() & STICKY != 0 && entry.nlink() == 1;
        Ok(entry.uid() == 0
            && (is_roots_alone(&folder) || is_kept)
            && !is_user_mount(&self.folder)?)
    }

    /// What has the name, if anything. A link is not followed.
    pub fn status(&self) -> io::Result<Option<Metadata>> {
        match fs::openat(&self.folder, &self.name, LOOK | OFlags::NOFOLLOW, Mode::empty()) {
            Err(Errno::NOENT) => Ok(None),
            entry => File::from(entry?).metadata().map(Some),
        }
    }

    /// Whether root is asking, and another user wrote what has the name.
    pub fn is_anothers(&self) -> io::Result<bool> {
        Ok(is_root() && self.status()?.is_some_and(|status| status.uid() != 0))
    }

    /// The path with no links in it.
    pub fn real_path(&self) -> io::Result<PathBuf> {
        let identity = |status: Metadata| (status.dev(), status.ino());
        let held = identity(self.open(OFlags::PATH, 0)?.metadata()?);
        let path = self.route.join(&self.name).canonicalize()?;
        if identity(path.metadata()?) == held { Ok(path) } else { Err(self.refusal("was swapped")) }
    }

    pub fn open_regular(&self) -> io::Result<File> {
        let file = self.open(OFlags::RDONLY | OFlags::NONBLOCK, 0)?;
        if file.metadata()?.is_file() {
            Ok(file)
        } else {
            Err(io::Error::other("not a regular file"))
        }
    }

    pub fn open_stream(&self) -> io::Result<File> {
        self.open(OFlags::RDONLY, 0)
    }

    /// Does not wait for a pipe's reader.
    pub fn append(&self, mode: u32) -> io::Result<File> {
        self.open(OFlags::WRONLY | OFlags::APPEND | OFlags::CREATE | OFlags::NONBLOCK, mode)
    }

    /// Opens a pipe, a device or a descriptor, which cannot be replaced. `None` for anything else.
    pub fn open_in_place(&self) -> io::Result<Option<File>> {
        if self.is_descriptor {
            return self.open(OFlags::WRONLY | OFlags::TRUNC, 0).map(Some);
        }
        match self.status()? {
            Some(status) if status.is_dir() => return Err(Errno::ISDIR.into()),
            Some(status) if !status.is_file() => {}
            _ => return Ok(None),
        }
        // Asked before the open, which waits for a reader, and again of what was opened.
        let is_safe = |owner: u32| !is_root() || owner == 0;
        let file = (!self.is_anothers()?).then(|| self.open(OFlags::WRONLY, 0)).transpose()?;
        match file {
            Some(file) if file.metadata().is_ok_and(|it| is_safe(it.uid()) && !it.is_file()) => {
                Ok(Some(file))
            }
            _ => Err(self.refusal("is another user's pipe or device")),
        }
    }

    fn open(&self, flags: OFlags, mode: u32) -> io::Result<File> {
        let follow = if self.is_descriptor { OFlags::empty() } else { OFlags::NOFOLLOW };
        let flags = flags | follow | OFlags::CLOEXEC | OFlags::NOCTTY;
        let file = match fs::openat(&self.folder, &self.name, flags, Mode::from_raw_mode(mode)) {
            Err(Errno::LOOP | Errno::NOTDIR)
                if self.status()?.is_some_and(|it| it.is_symlink()) =>
            {
                return Err(self.refusal("is a link"));
            }
            file => File::from(file?),
        };
        let status = file.metadata()?;
        if is_root() && !status.is_dir() && status.nlink() > 1 {
            let folder = self.folder.metadata()?;
            let is_owners_own = status.uid() != 0 && status.uid() == folder.uid();
            if !is_roots_alone(&folder) && !is_owners_own {
                return Err(self.refusal("is a hard link that another user may have made"));
            }
        }
        Ok(file)
    }

    /// Gives the name to a new file once `fill` has made it whole and it is on the disk.
    pub fn replace<T, E: From<io::Error>>(
        &self,
        mode: u32,
        fill: impl FnOnce(&File) -> Result<T, E>,
    ) -> Result<T, E> {
        let draft = format!(".agentlog-{}", hex::encode(crate::format::random::<8>()));
        let create = |name: &str, how| {
            fs::openat(
                &self.folder,
                name,
                how | OFlags::WRONLY | OFlags::CLOEXEC,
                Mode::RUSR | Mode::WUSR,
            )
        };
        // A draft with no name is gone even after a kill. Not every file system has them.
        let nameless =
            create(".", OFlags::TMPFILE).ok().filter(|_| Path::new("/proc/self/fd").is_dir());
        let is_nameless = nameless.is_some();
        let file = nameless.map_or_else(|| create(&draft, OFlags::CREATE | OFlags::EXCL), Ok);
        let file = File::from(file.map_err(io::Error::from)?);
        let publish = || {
            if mode != 0o600 {
                file.set_permissions(Permissions::from_mode(mode))?;
            }
            file.sync_all()?;
            if is_nameless {
                let own = format!("/proc/self/fd/{}", file.as_raw_fd());
                fs::linkat(CWD, own, &self.folder, &draft, AtFlags::SYMLINK_FOLLOW)?;
            }
            io::Result::Ok(fs::renameat(&self.folder, &draft, &self.folder, &self.name)?)
        };
        let result = fill(&file).and_then(|result| Ok(publish().map(|()| result)?));
        result.inspect_err(|_| {
            let _ = fs::unlinkat(&self.folder, &draft, AtFlags::empty());
        })
    }

    pub fn remove(&self) -> io::Result<()> {
        Ok(fs::unlinkat(&self.folder, &self.name, AtFlags::empty())?)
    }

    fn refusal(&self, why: &str) -> io::Error {
        let path = self.route.join(&self.name);
        let message = format!("{} {why}; remove it, or name the real path", path.display());
        io::Error::new(ErrorKind::InvalidInput, message)
    }
}

/// A private folder for a library that takes only paths. Root's is not in `TMPDIR` if another user could
/// move it there, and leave a link in its place.
pub fn scratch_folder() -> io::Result<TempDir> {
    let is_safe = |folder: &Path| {
        let status = folder.symlink_metadata();
        status.is_ok_and(|it| is_roots_alone(&it) || (it.uid() == 0 && it.mode() & STICKY != 0))
    };
    // `/tmp` is often in memory, and a small system may have nothing else.
    let usual = if Path::new("/var/tmp").is_dir() { "/var/tmp" } else { "/tmp" };
    let mut parent = std::fs::canonicalize(std::env::var_os("TMPDIR").unwrap_or(usual.into()))?;
    if is_root() && !parent.ancestors().all(is_safe) {
        parent = usual.into();
    }
    let private = Permissions::from_mode(0o700);
    tempfile::Builder::new().prefix("agentlog-").permissions(private).tempdir_in(parent)
}

/// A descriptor that only says where something is.
pub fn locate(path: &Path) -> io::Result<File> {
    Ok(fs::open(path, LOOK, Mode::empty())?.into())
}

pub fn is_roots_alone(status: &Metadata) -> bool {
    status.uid() == 0 && status.mode() & 0o022 == 0
}

/// A FUSE mount that an ordinary user makes is always `nosuid`, and can claim any owner.
pub fn is_user_mount(entry: &File) -> io::Result<bool> {
    Ok(fs::fstatfs(entry)?.f_type == libc::FUSE_SUPER_MAGIC
        && fs::fstatvfs(entry)?.f_flag.contains(StatVfsMountFlags::NOSUID))
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}
