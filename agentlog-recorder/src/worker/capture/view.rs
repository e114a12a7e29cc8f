//! The recorder's own view of the file system: where a bind mount leads, and where a name did.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use agentlog_patterns::container;
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2, readlink};
use rustix::io::Errno;

/// The recorder's mounts as they were at the start, or when the last container started.
#[derive(Default)]
pub struct Mounts {
    all: Vec<Mount>,
    /// The session's home and workspace, each as if it were a mount.
    familiar: Vec<Mount>,
}

/// Neither path ends with a slash, so the top is the empty path.
struct Mount {
    device: u32,
    /// `root` is not known.
    is_opaque: bool,
    /// The folder of the file system that is mounted.
    root: Vec<u8>,
    point: Vec<u8>,
}

impl Mounts {
    pub fn read() -> io::Result<Self> {
        Ok(Self::parse(&std::fs::read("/proc/self/mountinfo")?))
    }

    fn parse(table: &[u8]) -> Self {
        let parse_line = |line: &[u8]| {
            let mut fields = line.split(|byte| *byte == b' ').skip(2);
            let (major, minor) = str::from_utf8(fields.next()?).ok()?.split_once(':')?;
            let device = major.parse::<u32>().ok()? << 20 | minor.parse::<u32>().ok()?;
            let (root, point) = (unescape(fields.next()?), unescape(fields.next()?));
            // NFS gives `/` as the root of every mount, whichever of the server's folders it shows.
            let is_nfs = fields.skip_while(|field| field != b"-").nth(1)?.starts_with(b"nfs");
            Some(Mount { device, is_opaque: is_nfs, root, point })
        };
        let all = table.split(|byte| *byte == b'\n').filter_map(parse_line).collect();
        Self { all, familiar: Vec::new() }
    }

    /// Has the files in this folder go by its name, even if it is itself a bind mount.
    pub fn prefer(&mut self, folder: &[u8]) {
        self.familiar.extend(self.holder(folder));
    }

    /// A folder, as if it were a mount.
    fn holder(&self, folder: &[u8]) -> Option<Mount> {
        let folder = folder.strip_suffix(b"/").unwrap_or(folder);
        let holders = self.all.iter().filter_map(|it| Some((it, below(folder, &it.point)?)));
        // Of several on one point the last is on top, and that is the one that this returns.
        let (mount, rest) = holders.max_by_key(|(mount, _)| mount.point.len())?;
        Some(Mount { root: [&mount.root, rest].concat(), point: folder.to_vec(), ..*mount })
    }

    pub fn renew(&mut self) {
        if let Ok(now) = Self::read() {
            self.all = now.all;
        }
    }

    /// The path that the record gives to a folder of a process in another mount namespace.
    pub fn name_for(pid: u32, folder: &[u8]) -> io::Result<Vec<u8>> {
        let theirs = Self::parse(&std::fs::read(format!("/proc/{pid}/mountinfo"))?);
        let (ours, container) = (Self::read()?, Some(container::AGENTS_OWN));
        let locate = |it: Mount| ours.locate_for(container, it.device, &it.root, &it.point);
        let own = || [container::root(container::AGENTS_OWN).as_bytes(), folder].concat();
        Ok(theirs.holder(folder).and_then(locate).unwrap_or_else(own))
    }

    /// As [`Self::locate`]. A container's own file gets a path that cannot be taken for the host's.
    pub fn locate_for(
        &self,
        container: Option<&str>,
        device: u32,
        inside: &[u8],
        seen: &[u8],
    ) -> Option<Vec<u8>> {
        let located = self.locate(device, inside, seen);
        let Some(id) = container else { return located };
        let is_own = match &located {
            Some(path) => container::is_layer(&String::from_utf8_lossy(path)),
            // The kernel's own files mean the same anywhere.
            None if [b"/dev".as_slice(), b"/proc", b"/sys"]
                .iter()
                .any(|it| below(seen, it).is_some()) =>
            {
                false
            }
            None => self.all.iter().all(|mount| mount.device != device),
        };
        if is_own { Some([container::root(id).as_bytes(), seen].concat()) } else { located }
    }

    /// Where the recorder sees a path inside a file system: in the nearest familiar folder, else
    /// through the mount that shows the most of that file system, and among equals as `seen`
    /// or else by the shortest path.
    fn locate(&self, device: u32, inside: &[u8], seen: &[u8]) -> Option<Vec<u8>> {
        let through = |mount: &Mount| {
            let rest = below(inside, &mount.root)
                .filter(|_| mount.device == device && !mount.is_opaque)?;
            Some((mount.root.len(), [&mount.point, rest].concat()))
        };
        let (familiar, all) = (self.familiar.iter(), self.all.iter());
        let nearest = familiar.filter_map(through).min_by_key(|(depth, _)| Reverse(*depth));
        let widest = || {
            all.filter_map(through).min_by_key(|(depth, path)| (*depth, path != seen, path.len()))
        };
        nearest.or_else(widest).map(|(_, path)| path)
    }
}

/// The part of `path` after `folder`, if it lies there.
pub fn below<'a>(path: &'a [u8], folder: &[u8]) -> Option<&'a [u8]> {
    path.strip_prefix(folder).filter(|rest| matches!(rest, [] | [b'/', ..]))
}

/// Undoes the octal escapes of `mountinfo`, and drops the slash of `/`.
fn unescape(mut field: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let Some((&first, rest)) = field.split_first().filter(|_| field != b"/") {
        let digits = rest.get(..3).and_then(|digits| str::from_utf8(digits).ok());
        let escaped = digits.and_then(|digits| u8::from_str_radix(digits, 8).ok());
        let (byte, after) = match escaped {
            Some(byte) if first == b'\\' => (byte, &rest[3..]),
            _ => (first, rest),
        };
        bytes.push(byte);
        field = after;
    }
    bytes
}

/// How long a lookup that is not in the kernel's cache may hold up the recording.
const PATIENCE: Duration = Duration::from_millis(50);

/// Resolves directories just after the agent named them.
#[derive(Default)]
pub struct Resolver {
    /// For one batch of records, which all lie in the past by the time of the first lookup.
    known: HashMap<Vec<u8>, Option<Vec<u8>>>,
    slow: Option<SlowLookups>,
}

impl Resolver {
    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// How many lookups there have been since `forget`.
    pub fn lookups(&self) -> usize {
        self.known.len()
    }

    /// The real path of a directory, if it exists and that is not the path given.
    pub fn resolve(&mut self, directory: &[u8]) -> Option<Vec<u8>> {
        if let Some(known) = self.known.get(directory) {
            return known.clone();
        }
        // `/proc/self` would lead to the recorder, not to the process that named it.
        let real = self.look_up(directory).filter(|real| !real.starts_with(b"/proc/"));
        let real = real.filter(|real| real != directory);
        self.known.insert(directory.to_vec(), real.clone());
        real
    }

    fn look_up(&mut self, directory: &[u8]) -> Option<Vec<u8>> {
        // The agent has just walked this path, so it is nearly always cached.
        let has_dots = directory.split(|byte| *byte == b'/').any(|name| name == b"..");
        let first = if has_dots { ResolveFlags::empty() } else { ResolveFlags::NO_SYMLINKS };
        let opened = match open(directory, first | ResolveFlags::CACHED) {
            Ok(_) if !has_dots => return None,
            Err(Errno::LOOP) => open(directory, ResolveFlags::CACHED),
            opened => opened,
        };
        match opened {
            Ok(opened) => path_of(&opened),
            // Before Linux 5.12 there is no asking the cache alone.
            Err(Errno::AGAIN | Errno::INVAL) => {
                self.slow = self.slow.take().or_else(SlowLookups::start);
                self.slow.as_mut()?.ask(directory)
            }
            Err(_) => None,
        }
    }
}

/// Asks only the kernel's cache, so it is for a directory that has just been looked up.
pub fn is_gone(directory: &[u8]) -> bool {
    open(directory, ResolveFlags::CACHED).is_err_and(|errno| errno != Errno::INVAL)
}

fn open(directory: &[u8], resolve: ResolveFlags) -> Result<OwnedFd, Errno> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
    openat2(CWD, directory, flags, Mode::empty(), resolve | ResolveFlags::NO_MAGICLINKS)
}

fn path_of(directory: &OwnedFd) -> Option<Vec<u8>> {
    let link = format!("/proc/self/fd/{}", directory.as_raw_fd());
    Some(readlink(link, Vec::new()).ok()?.into_bytes())
}

/// A thread for lookups that may block, as the agent could lead them into a FUSE mount of its own.
struct SlowLookups {
    questions: Sender<Vec<u8>>,
    answers: Receiver<Option<Vec<u8>>>,
    is_stuck: bool,
}

impl SlowLookups {
    fn start() -> Option<Self> {
        let (questions, asked) = channel::<Vec<u8>>();
        let (answer, answers) = channel();
        let serve = move || {
            for directory in asked {
                let opened = open(&directory, ResolveFlags::empty()).ok();
                let _ = answer.send(opened.as_ref().and_then(path_of));
            }
        };
        std::thread::Builder::new().name("lookups".into()).spawn(serve).ok()?;
        Some(Self { questions, answers, is_stuck: false })
    }

    fn ask(&mut self, directory: &[u8]) -> Option<Vec<u8>> {
        if self.is_stuck {
            self.answers.try_recv().ok()?;
        }
        self.questions.send(directory.to_vec()).ok()?;
        let answer = self.answers.recv_timeout(PATIENCE);
        self.is_stuck = answer.is_err();
        answer.ok()?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_located_by_the_widest_mount_of_its_file_system() {
        let mounts = Mounts::parse(
            b"1 0 8:1 /@home/dev /mnt/dev rw - btrfs x rw\n\
              2 0 8:1 /@home /my\\040home rw - btrfs x rw\n\
              3 0 8:2 / / rw - ext4 y rw\n",
        );
        let locate = |minor: u32, inside: &[u8]| mounts.locate(8 << 20 | minor, inside, b"");
        assert_eq!(locate(1, b"/@home/dev/.ssh").unwrap(), b"/my home/dev/.ssh");
        assert_eq!(locate(2, b"/etc/hosts").unwrap(), b"/etc/hosts");
        assert_eq!(locate(1, b"/@homework"), None);
    }

    #[test]
    fn a_mount_of_an_nfs_servers_subfolder_locates_nothing() {
        let mut mounts = Mounts::parse(b"1 0 0:50 / /home/dev rw shared:1 - nfs4 s:/export/dev rw");
        mounts.prefer(b"/home/dev");
        assert_eq!(mounts.locate(50, b"/dev/.ssh", b"/home/dev/.ssh"), None);
    }
}
