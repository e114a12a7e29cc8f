//! Changes of identity.

use agentlog_common::call::Call;
use agentlog_common::record::{Identity, Tag};
use agentlog_ledger::event::privilege::Privilege;

use super::Syscall;
use super::surroundings::Surroundings;
use crate::worker::capture::names;
use crate::worker::capture::raw::Raw;

pub fn call(syscall: &Syscall, around: &Surroundings) -> Option<Privilege> {
    let (name, ids) = match syscall.call {
        Call::Setuid => ("setuid", 1),
        Call::Setgid => ("setgid", 1),
        Call::Setreuid => ("setreuid", 2),
        Call::Setregid => ("setregid", 2),
        Call::Setresuid => ("setresuid", 3),
        Call::Setresgid => ("setresgid", 3),
        Call::Setfsuid => ("setfsuid", 1),
        Call::Setfsgid => ("setfsgid", 1),
        Call::Setgroups => ("setgroups", 0),
        Call::Capset => ("capset", 0),
        _ => return None,
    };
    let identity: Identity = syscall.raw.get(Tag::Identity)?;
    let groups: Option<Vec<_>> = syscall
        .raw
        .bytes(Tag::Data, 0)
        .map(|bytes| bytes.as_chunks().0.iter().map(|id| u32::from_ne_bytes(*id)).collect());
    let id = |index| match syscall.int(index) {
        -1 => -1,
        id => i64::from(id as u32),
    };
    let is_cut = groups.as_ref().is_some_and(|groups| groups.len() < identity.groups as usize);
    Some(Privilege {
        requested: (0..ids).map(id).collect(),
        groups,
        groups_cut: is_cut.then_some(identity.groups),
        error: syscall.error(),
        ..describe(name, &identity, around)
    })
}

pub fn raised(raw: Raw, around: &Surroundings) -> Option<Privilege> {
    Some(describe("exec", &raw.get(Tag::Identity)?, around))
}

fn describe(call: &'static str, identity: &Identity, around: &Surroundings) -> Privilege {
    let Identity { before, after, .. } = identity;
    Privilege {
        call: call.into(),
        uid: identity.uid,
        euid: after.euid,
        gid: identity.gid,
        egid: after.egid,
        capabilities: names::capabilities(identity.effective),
        user_namespace: identity.in_user_namespace != 0,
        container: around.inside(),
        gained: (after.euid == 0 && before.euid != 0)
            || after.host_capabilities & !before.host_capabilities != 0,
        ..Privilege::default()
    }
}
