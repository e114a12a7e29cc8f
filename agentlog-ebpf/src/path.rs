//! Absolute paths, by walking dentries across mounts. Tracepoints may not call `bpf_d_path`.

use agentlog_common::field::Field;
use agentlog_common::record::{PIECE, Path, Tag};

use crate::features::{Typed, repeat};
use crate::kernel::{Address, CONTINUE, STOP, current_task, offset};
use crate::maps;
use crate::record::Record;

/// Enough for any path that is kept whole, and to measure one many times as long.
const MAX_STEPS: u32 = 1 << 15;

/// A `struct path`: a `vfsmount` and a dentry.
type KernelPath = [u64; 2];

#[repr(C)]
pub struct Walk {
    dentry: Address,
    /// Null for a walk that stays in one file system.
    mount: Address,
    mount_root: Address,
    length: u32,
    /// `length` on leaving the first mount, or `u32::MAX` before that.
    in_mount: u32,
    finished: u32,
}

/// Adds the `struct path` at an address.
#[inline(always)]
pub fn add(record: &mut Record, tag: Tag, slot: u16, path: Address) {
    let [vfsmount, dentry] = path.read::<KernelPath>().map(Address);
    add_dentry(record, tag, slot, vfsmount, dentry);
}

/// Adds the top folder of a mount.
#[inline(always)]
pub fn add_mount(record: &mut Record, vfsmount: Address) {
    add_dentry(record, Tag::File, 0, vfsmount, vfsmount.follow(Field::VfsmountRoot));
}

/// The walk ignores the process's root, so a path inside a `chroot` is given in full.
#[inline(never)]
fn add_dentry(record: &mut Record, tag: Tag, slot: u16, vfsmount: Address, dentry: Address) {
    let Some(session) = maps::session().filter(|_| !dentry.is_null()) else { return };
    let mount = vfsmount.container(Field::MountVfsmount);
    let mount_root = vfsmount.follow(Field::VfsmountRoot);
    let namespace = mount.follow(Field::MountNamespace);
    // An internal mount has an errno here.
    let detached = namespace.is_null() || namespace.0 > -4096_i64 as u64;
    let foreign = !detached && namespace.0 != session.mount_namespace;
    // Only a bind mount or another namespace can give a file a second path.
    let aliased = foreign || mount_root.follow(Field::DentryParent) != mount_root;

    walk(record, tag, slot, dentry, [mount, mount_root]);
    let in_mount = record.walk.in_mount;
    if let Some(head) = record.part_start::<Path>() {
        head.in_mount = in_mount;
        head.detached = detached.into();
        // The root of a file system is never hashed.
        head.deleted = (dentry.follow(Field::DentryHashed).is_null()
            && dentry.follow(Field::DentryParent) != dentry)
            .into();
        if foreign {
            head.mount_namespace = namespace.get(Field::MountNamespaceNumber);
        }
        if aliased {
            head.device = vfsmount.follow(Field::VfsmountSuper).get(Field::SuperDevice);
        }
    }
    record.close();
    if aliased && tag != Tag::Root {
        walk(record, Tag::Source, slot, mount_root, [Address(0); 2]);
        record.close();
    }
}

#[inline(always)]
pub fn add_file(record: &mut Record, tag: Tag, slot: u16, file: Address) {
    if !file.is_null() {
        add(record, tag, slot, file.at(Field::FilePath));
    }
}

#[inline(always)]
pub fn cwd() -> Address {
    current_task().follow(Field::TaskFs).at(Field::FsCwd)
}

#[inline(always)]
pub fn root() -> Address {
    current_task().follow(Field::TaskFs).at(Field::FsRoot)
}

/// Adds the process's root, unless it is the recorder's.
#[inline(always)]
pub fn add_root(record: &mut Record) {
    // This runs for every call, so it reads without helpers.
    let Some(fs) = Typed::current_task().follow(Field::TaskFs) else { return };
    let [mount, dentry]: KernelPath = [0, 8].map(|at| fs.read(offset(Field::FsRoot) + at));
    if maps::session().is_some_and(|session| session.root[0] != mount || session.root[1] != dentry)
    {
        add(record, Tag::Root, 0, root());
    }
}

/// Opens a part and fills it, leaving it open. `start` is a mount and its root.
#[inline(always)]
fn walk(record: &mut Record, tag: Tag, slot: u16, dentry: Address, start: [Address; 2]) {
    record.open(tag, slot);
    record.push(Path::default());
    let [mount, mount_root] = start;
    record.walk = Walk { dentry, mount, mount_root, length: 0, in_mount: u32::MAX, finished: 0 };
    repeat!(walk_step(record), MAX_STEPS, MAX_STEPS);
    let (length, finished) = (record.walk.length, record.walk.finished);
    if let Some(head) = record.part_start::<Path>() {
        (head.length, head.finished) = (length, finished);
    }
}

#[inline(always)]
fn root_of(mount: Address) -> Address {
    mount.at(Field::MountVfsmount).follow(Field::VfsmountRoot)
}

#[inline(always)]
fn walk_step(_: u64, record: &mut Record) -> u64 {
    let Walk { dentry, mount, .. } = record.walk;
    if dentry == record.walk.mount_root {
        let walk = &mut record.walk;
        walk.in_mount = walk.in_mount.min(walk.length);
        walk.mount = mount.follow(Field::MountParent);
        if walk.mount == mount {
            walk.finished = 1;
            return STOP;
        }
        walk.dentry = mount.follow(Field::MountPoint);
        walk.mount_root = root_of(walk.mount);
        return CONTINUE;
    }
    // A `struct qstr` is a hash and a length, then the bytes.
    let (parent, [hash_and_length, name]) =
        dentry.follow_and_get(Field::DentryParent, Field::DentryName);
    let is_top = parent == dentry;
    // A top that is not a mount's root still has a name worth keeping, such as a memfd's.
    if !is_top || !mount.is_null() {
        let length = hash_and_length >> 32;
        record.walk.length += length as u32 + 1;
        if record.walk.length as usize <= PIECE && record.push_name(Address(name), length) {
            record.push(b'/');
        }
    }
    record.walk.dentry = parent;
    record.walk.finished = is_top.into();
    if is_top { STOP } else { CONTINUE }
}
