//! Changes of identity: the setuid family, and programs that raise their caller.

use agentlog_common::call::Call;
use agentlog_common::field::Field;
use agentlog_common::record::{Identity, Tag, Topic};
use agentlog_common::state::{Authority, Loss, Process};

use crate::kernel::{Address, current_task};
use crate::record::{Priority, Record};
use crate::syscall::is;

#[inline(always)]
fn in_user_namespace(credentials: Address) -> bool {
    credentials.follow(Field::CredNamespace).get::<u32>(Field::UserNamespaceLevel) != 0
}

#[inline(always)]
pub fn authority(credentials: Address) -> Authority {
    let permitted = credentials.get(Field::CredPermitted);
    Authority {
        euid: credentials.get(Field::CredEuid),
        egid: credentials.get(Field::CredEgid),
        host_capabilities: if in_user_namespace(credentials) { 0 } else { permitted },
    }
}

/// The identity comes from the kernel's credentials, so it is right whatever the call's arguments.
#[inline(never)]
pub fn call(record: &mut Record, process: &mut Process) {
    let credentials = current_task().follow(Field::TaskCred);
    record.put(Tag::Body, record.call);
    let identity = observe(process, credentials);
    record.put(Tag::Identity, identity);
    if is(&record.call, Call::Setgroups) {
        let groups = credentials.follow(Field::CredGroups).at(Field::GroupIds);
        record.open(Tag::Data, 0);
        record.push_kernel(groups, u64::from(identity.groups) * 4);
        record.close();
    }
    record.send(Topic::Call, Priority::Vital, Loss::Privilege);
}

/// Reports a set-uid or set-gid program, or one with file capabilities.
#[inline(never)]
pub fn after_exec(record: &mut Record, process: &mut Process) {
    let identity = observe(process, current_task().follow(Field::TaskCred));
    let Identity { before, after, .. } = identity;
    if before.euid != after.euid
        || before.egid != after.egid
        || after.host_capabilities & !before.host_capabilities != 0
    {
        record.clear();
        record.put(Tag::Identity, identity);
        record.send(Topic::Raised, Priority::Vital, Loss::Privilege);
    }
}

/// Reads the current identity, and remembers it for the next comparison.
#[inline(always)]
fn observe(process: &mut Process, credentials: Address) -> Identity {
    let after = authority(credentials);
    Identity {
        before: core::mem::replace(&mut process.authority, after),
        after,
        effective: credentials.get(Field::CredEffective),
        uid: credentials.get(Field::CredUid),
        gid: credentials.get(Field::CredGid),
        groups: credentials.follow(Field::CredGroups).get(Field::GroupCount),
        in_user_namespace: in_user_namespace(credentials).into(),
    }
}
