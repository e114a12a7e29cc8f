//! Puts a file's location together from the walks and names in a record.

use agentlog_common::record::{CWD_SLOT, Link, PIECE, Path, Tag};
use agentlog_ledger::event::file::Location;
use agentlog_ledger::text;
use zerocopy::FromBytes;

use super::links::Links;
use super::surroundings::{MountTable, Surroundings};
use crate::worker::capture::raw::Raw;
use crate::worker::capture::view::{self, Mounts, Resolver};

/// Stands for the part of a path that is missing.
const GAP: &[u8] = "…".as_bytes();
/// After this many lookups in a batch, routine events get no `inferred` path. A flood of failed
/// opens must not slow the recorder down.
const ROUTINE_LOOKUPS: usize = 256;

pub struct Places {
    mounts: Mounts,
    pub resolver: Resolver,
    pub links: Links,
    /// Those of the process whose record is being read.
    pub around: Surroundings,
}

/// A path that the probe walked. It has no trailing slash, so the top is empty.
#[derive(Default)]
struct Walked {
    path: Vec<u8>,
    /// The same place in the recorder's view, if it is known and may differ.
    origin: Option<Vec<u8>>,
    mount_ns: Option<u32>,
    deleted: bool,
    cut: Option<u32>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effort {
    Routine,
    Full,
}

/// What a call does with a link that is the last component of its name.
#[derive(Clone, Copy, PartialEq)]
pub enum LastLink {
    Followed,
    ActedOn,
}

impl Places {
    pub fn new(mounts: Mounts) -> Self {
        Self {
            mounts,
            resolver: Resolver::default(),
            links: Links::default(),
            around: Surroundings::default(),
        }
    }

    /// A container may be given folders that the host mounted after the recording began.
    pub fn renew_mounts(&mut self) {
        self.mounts.renew();
    }

    /// Adds the mount in a record to a process's table.
    pub fn note_mount(&self, raw: Raw, table: &mut MountTable) {
        if let Some(top) = self.walk(raw, Tag::File, 0).filter(|top| top.cut.is_none()) {
            table.namespace = top.mount_ns;
            table.points.push((top.path, top.origin));
        }
    }

    /// The mount namespace of the directory in `slot`, unless it is the recorder's.
    pub fn namespace(&self, raw: Raw, slot: u16) -> Option<u32> {
        let (head, _) = Path::read_from_prefix(raw.bytes(Tag::Base, slot)?).ok()?;
        Some(head.mount_namespace).filter(|number| *number != 0)
    }

    /// The kernel's own file, if the record has one with a path.
    pub fn resolved(&self, raw: Raw, name: Option<&[u8]>) -> Option<Location> {
        let file = self.walk(raw, Tag::File, 0)?;
        let name = name.filter(|name| !could_be_plain_name_of(name, &file.path));
        Some(Location { name: name.map(to_text), ..self.describe(raw, file) })
    }

    /// The best known path of the kernel's own file in `slot`.
    pub fn real_path(&self, raw: Raw, slot: u16) -> Option<String> {
        let file = self.walk(raw, Tag::File, slot)?;
        Some(path_text(file.origin.unwrap_or(file.path)))
    }

    /// A name joined to the directory in `slot`, to the process's root if it is absolute, or to
    /// where a link of `/proc` in it leads. An empty name is the file in `slot` itself.
    pub fn join(
        &mut self,
        raw: Raw,
        slot: u16,
        name: Option<&[u8]>,
        last: LastLink,
        effort: Effort,
    ) -> Location {
        let mut base = self.walk(raw, Tag::Base, slot);
        if let (Some(link), Some(name)) = (raw.get_in::<Link>(Tag::Link, slot), name) {
            let rest = name.get(link.end as usize..).unwrap_or_default();
            let is_followed = !rest.is_empty() || last == LastLink::Followed;
            if let Some(target) = base.take().filter(|_| is_followed) {
                let rest = if components(rest).next().is_none() { b"" } else { rest };
                let location = self.below(raw, target, Some(rest), effort);
                return Location { name: Some(to_text(name)), ..location };
            }
        }
        let is_absolute = name.is_some_and(|name| name.starts_with(b"/"));
        // An absolute name has a base only if the call made that its root.
        let base = match base {
            Some(base) if !is_absolute || slot != CWD_SLOT => base,
            _ if is_absolute => self.walk(raw, Tag::Root, 0).unwrap_or_default(),
            _ => Walked { path: GAP.to_vec(), cut: Some(0), ..Walked::default() },
        };
        self.below(raw, base, name, effort)
    }

    fn below(&mut self, raw: Raw, base: Walked, name: Option<&[u8]>, effort: Effort) -> Location {
        if name == Some(b"") {
            return self.describe(raw, base);
        }
        let is_whole = name.is_some_and(|name| name.len() < PIECE);
        let append = |mut path: Vec<u8>| {
            for component in components(name.unwrap_or_default()) {
                path.push(b'/');
                path.extend_from_slice(component);
            }
            if !is_whole {
                path.extend_from_slice(if name.is_none() { b"/" } else { b"" });
                path.extend_from_slice(GAP);
            }
            path
        };
        let has_directory = name.is_some_and(|name| components(name).nth(1).is_some());
        let mut joined = Walked {
            cut: match (base.cut, name) {
                _ if !is_whole => Some(0),
                (Some(length @ 1..), Some(name)) => {
                    Some(length.saturating_add(1 + name.len() as u32))
                }
                (cut, _) => cut,
            },
            path: append(base.path),
            origin: base.origin.map(append),
            mount_ns: base.mount_ns,
            deleted: false,
        };
        // The name may lead into another mount, which only the process's own table can tell.
        let mounts = self.around.mounts.as_ref().filter(|it| it.namespace == joined.mount_ns);
        if let Some(mounts) = mounts.filter(|_| joined.cut.is_none()) {
            let folder = &joined.path[..memchr::memrchr(b'/', &joined.path).unwrap_or(0)];
            let through_link =
                self.links.follow(folder).map(|it| [&it, &joined.path[folder.len()..]].concat());
            joined.origin = mounts.locate(through_link.as_ref().unwrap_or(&joined.path));
        }
        let is_in_our_view = joined.origin.is_some() || joined.mount_ns.is_none();
        let is_worth_it = effort == Effort::Full || self.resolver.lookups() < ROUTINE_LOOKUPS;
        let inferred = (has_directory && is_in_our_view && joined.cut.is_none() && is_worth_it)
            .then(|| self.infer(joined.origin.as_ref().unwrap_or(&joined.path)))
            .flatten();
        let mut location = self.describe(raw, joined);
        // Inside a chroot, an absolute symlink leads elsewhere than it does for the recorder.
        location.inferred = inferred.filter(|_| location.root.is_none());
        location.unresolved = true;
        location
    }

    /// The path of a directory in the record.
    pub fn directory(&self, raw: Raw, tag: Tag, slot: u16) -> String {
        path_text(self.walk(raw, tag, slot).map_or(GAP.to_vec(), |walked| walked.path))
    }

    fn infer(&mut self, path: &[u8]) -> Option<String> {
        let (directory, last) = path.split_at(memchr::memrchr(b'/', path)?);
        let mut real = self.resolver.resolve(directory).or_else(|| {
            let led_to = self.links.follow(directory).filter(|_| view::is_gone(directory))?;
            Some(self.resolver.resolve(&led_to).unwrap_or(led_to))
        })?;
        real.pop_if(|byte| *byte == b'/');
        real.extend_from_slice(last);
        Some(path_text(real))
    }

    fn describe(&self, raw: Raw, walked: Walked) -> Location {
        let root = self.walk(raw, Tag::Root, 0).filter(|root| !root.path.is_empty());
        Location {
            origin: walked.origin.filter(|origin| *origin != walked.path).map(path_text),
            path: path_text(walked.path),
            mount_ns: walked.mount_ns,
            root: root.map(|root| path_text(root.path)),
            container: self.around.inside(),
            deleted: walked.deleted,
            cut: walked.cut,
            ..Location::default()
        }
    }

    /// Gives nothing for a file that has no path, such as a pipe.
    fn walk(&self, raw: Raw, tag: Tag, slot: u16) -> Option<Walked> {
        let (head, leaf_first) = Path::read_from_prefix(raw.bytes(tag, slot)?).ok()?;
        let mut walked = Walked {
            path: reverse(leaf_first),
            origin: None,
            mount_ns: Some(head.mount_namespace).filter(|number| *number != 0),
            deleted: head.deleted != 0,
            cut: (!is_whole(&head, leaf_first)).then_some(head.length * head.finished.min(1)),
        };
        if tag != Tag::Root && walked.cut.is_none() {
            walked.origin = self.origin(raw, slot, &head, &walked.path);
        }
        if head.detached != 0 && head.in_mount == u32::MAX {
            // A memfd's name is one component, whatever slashes its maker put in it.
            let name = leaf_first.strip_suffix(b"/").filter(|name| name.starts_with(b"memfd:"))?;
            (walked.path, walked.deleted) = ([b"/", name].concat(), true);
        } else if head.detached != 0 {
            // The mount is not in any tree, so only the part below it is known.
            walked.cut = Some(0);
        }
        if walked.cut.is_some() {
            walked.path.splice(..0, GAP.iter().copied());
        }
        Some(walked)
    }

    fn origin(&self, raw: Raw, slot: u16, head: &Path, path: &[u8]) -> Option<Vec<u8>> {
        let source = raw.bytes(Tag::Source, slot).filter(|_| head.device != 0)?;
        let (source, leaf_first) = Path::read_from_prefix(source).ok()?;
        let below = path.get(path.len().checked_sub(head.in_mount as usize)?..)?;
        let inside = [&reverse(leaf_first), below].concat();
        let container = self.around.container.as_deref().filter(|_| head.mount_namespace != 0);
        let origin = self.mounts.locate_for(container, head.device, &inside, path);
        origin.filter(|_| is_whole(&source, leaf_first))
    }
}

fn is_whole(head: &Path, leaf_first: &[u8]) -> bool {
    head.finished != 0 && head.length as usize == leaf_first.len()
}

/// From `c/b/a/` to `/a/b/c`.
fn reverse(leaf_first: &[u8]) -> Vec<u8> {
    let length = leaf_first.iter().rposition(|byte| *byte == b'/').map_or(0, |last| last + 1);
    let (mut path, mut start) = (vec![b'/'; length], 0);
    // Names are too short for `memchr` to pay.
    for (end, _) in leaf_first.iter().enumerate().filter(|(_, byte)| **byte == b'/') {
        path[length - end..length - start].copy_from_slice(&leaf_first[start..end]);
        start = end + 1;
    }
    path
}

/// Leaves out `.` and empty components, which cannot change where a name leads. `..` can.
fn components(name: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    name.split(|byte| *byte == b'/').filter(|component| !matches!(component, [] | [b'.']))
}

/// Whether a name could have led to this path with no symlink after its last `..`.
fn could_be_plain_name_of(name: &[u8], path: &[u8]) -> bool {
    // Nearly always, and far quicker to tell.
    if path.strip_suffix(name).is_some_and(|folder| matches!(folder, [] | [.., b'/'])) {
        return true;
    }
    let mut real = path.rsplit(|byte| *byte == b'/');
    let mut tail = components(name).rev().take_while(|component| *component != b"..");
    tail.all(|component| real.next() == Some(component))
}

fn to_text(bytes: &[u8]) -> String {
    text::from_bytes(bytes).into_owned()
}

fn path_text(path: Vec<u8>) -> String {
    match String::from_utf8(path) {
        Ok(path) if path.is_empty() => "/".to_owned(),
        Ok(path) if memchr::memchr(b'\\', path.as_bytes()).is_none() => path,
        Ok(path) => to_text(path.as_bytes()),
        Err(error) => to_text(error.as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_kept_only_when_a_symlink_was_followed() {
        assert!(could_be_plain_name_of(b"./b//c/.", b"/a/b/c"));
        assert!(could_be_plain_name_of(b"x/../c", b"/a/b/c"));
        assert!(!could_be_plain_name_of(b".bashrc", b"/home/dev/dotfiles/bashrc"));
        assert!(!could_be_plain_name_of(b"/a/link/c", b"/a/b/c"));
    }
}
