//! Lists the mounts of a process in another mount namespace, such as a container's.
//!
//! A call like `unlink` leaves only a name, and the list tells which of the host's files that is.
//! The recorder could not read it from `/proc`: the container may be gone by then.

use agentlog_common::field::Field;
use agentlog_common::record::{Tag, Topic};
use agentlog_common::state::{Loss, Process};

use crate::features::repeat;
use crate::kernel::{Address, CONTINUE, STOP};
use crate::record::{Priority, Record};
use crate::{maps, path};

/// A mount takes one or two.
const MAX_STEPS: u32 = 1024;

#[repr(C)]
pub struct Tour {
    mount: Address,
    /// It and all that is mounted below it have been sent.
    is_done: u64,
}

/// Sends the list, unless the process or the one that it was forked from has had this very one.
#[inline(always)]
pub fn send(record: &mut Record, process: &mut Process, task: Address) {
    let namespace = task.follow(Field::TaskNamespaces).follow(Field::NamespacesMount);
    let changes = namespace.get(Field::MountNamespaceChanges);
    let [last, last_changes] = core::mem::replace(&mut process.mounts, [namespace.0, changes]);
    let is_foreign = maps::session().is_some_and(|it| it.mount_namespace != namespace.0);
    if is_foreign && !namespace.is_null() && (last != namespace.0 || last_changes != changes) {
        record.tour = Tour { mount: namespace.follow(Field::MountNamespaceRoot), is_done: 0 };
        repeat!(mount_step(record), MAX_STEPS, MAX_STEPS);
    }
}

#[inline(always)]
fn mount_step(index: u64, record: &mut Record) -> u64 {
    let Tour { mount, is_done } = record.tour;
    let mut parent = mount.follow(Field::MountParent);
    let mut next = mount.follow(Field::MountSibling);
    if is_done == 0 {
        record.clear();
        record.put(Tag::Body, index);
        path::add_mount(record, mount.at(Field::MountVfsmount));
        record.send(Topic::Mount, Priority::Vital, Loss::Mount);
        (parent, next) = (mount, mount.follow(Field::MountChildren));
    } else if parent == mount {
        return STOP;
    }
    // A list ends at its head.
    record.tour = match next == parent.at(Field::MountChildren) {
        true => Tour { mount: parent, is_done: 1 },
        false => Tour { mount: next.container(Field::MountSibling), is_done: 0 },
    };
    CONTINUE
}
