//! Calls that reach beyond the tree, or confine it.

use agentlog_common::call::Call;
use agentlog_common::record::{Signal, Tag};
use agentlog_ledger::event::privilege::Reach;
use agentlog_ledger::text;

use super::location::{Effort, Places};
use super::process::Table;
use super::{Syscall, file};
use crate::worker::capture::names;
use crate::worker::capture::raw::Raw;

/// A signal that was sent to a process outside the tree.
pub fn signal(raw: Raw) -> Option<Reach> {
    let Signal { signal, pid } = raw.get(Tag::Body)?;
    Some(Reach {
        call: "signal".into(),
        detail: Some(names::signal(signal).into()),
        target_pid: Some(pid).filter(|pid| *pid != 0),
        outside: true,
        ..Reach::default()
    })
}

pub fn call(syscall: &Syscall, places: &mut Places, processes: &Table) -> Option<Reach> {
    let (name, detail, target) = identify(syscall)?;
    let mut reach = Reach { call: name.into(), detail, error: syscall.error(), ..Reach::default() };
    // A pid of zero or less is a group, and one from another pid namespace means nothing here.
    if let Some(pid @ 1..) = target.map(|index| syscall.int(index))
        && processes.shares_our_pids(syscall.raw.header.process)
    {
        reach.target_pid = Some(pid as u32);
        reach.target_process = processes.with_pid(pid as u32);
        // `ptrace` names threads, which the table does not hold.
        reach.outside =
            reach.target_process.is_none() && (name == "signal" || name.starts_with("process_vm_"));
    }
    let mut path = |slot| file::operand(syscall, places, slot, Effort::Routine).path;
    match syscall.call {
        // The name was relative to a root that the call has replaced.
        Call::Chroot if reach.error.is_none() => {
            reach.path = Some(places.directory(syscall.raw, Tag::Root, 0));
        }
        Call::Mount => (reach.path, reach.source) = (Some(path(0)), string(syscall, 1)),
        Call::MoveMount => (reach.path, reach.source) = (Some(path(0)), Some(path(1))),
        _ if syscall.raw.bytes(Tag::Name, 0).is_some() => reach.path = Some(path(0)),
        _ => {}
    }
    Some(reach)
}

/// The call's name in the ledger, its detail, and which argument is the pid of its target.
fn identify(syscall: &Syscall) -> Option<(&'static str, Option<String>, Option<usize>)> {
    let signal = |index| Some(names::signal(syscall.int(index) as u32).into_owned());
    let list = |words: Vec<_>| (!words.is_empty()).then(|| words.join(","));
    let namespaces = |index| list(names::namespaces(syscall.int(index) as u64));
    Some(match syscall.call {
        Call::Kill | Call::Sigqueue => ("signal", signal(1), Some(0)),
        Call::Tgkill | Call::Tgsigqueue => ("signal", signal(2), Some(0)),
        Call::PidfdSendSignal => ("signal", signal(1), None),
        Call::PidfdGetfd => ("pidfd_getfd", None, None),
        Call::Ptrace if syscall.int(0) == 0 => ("ptrace", Some("traceme".into()), None),
        Call::Ptrace => ("ptrace", Some("attach".into()), Some(1)),
        Call::Keyctl => ("keyctl", Some(format!("read {}", syscall.int(1))), None),
        Call::ProcessVmReadv => ("process_vm_readv", None, Some(0)),
        Call::ProcessVmWritev => ("process_vm_writev", None, Some(0)),
        Call::Mount => {
            let known = [
                (libc::MS_REMOUNT as i32, "remount"),
                (libc::MS_BIND as i32, "bind"),
                (libc::MS_MOVE as i32, "move"),
                (libc::MS_RDONLY as i32, "read_only"),
            ];
            let mut words = names::flags(syscall.int(3), &known);
            words.extend(string(syscall, 2).map(Into::into));
            ("mount", list(words), None)
        }
        Call::Umount => ("umount", None, None),
        Call::MoveMount => ("move_mount", None, None),
        Call::OpenTree => ("open_tree", None, None),
        Call::Fsopen => ("fsopen", string(syscall, 2), None),
        Call::MountSetattr => ("mount_setattr", None, None),
        Call::PivotRoot => ("pivot_root", None, None),
        Call::Chroot => ("chroot", None, None),
        Call::Unshare => ("unshare", namespaces(0), None),
        Call::Setns => ("setns", namespaces(1), None),
        Call::Bpf => ("bpf", Some(names::bpf_command(syscall.int(0) as u32).into()), None),
        Call::InitModule | Call::FinitModule => ("load_module", None, None),
        Call::DeleteModule => ("unload_module", string(syscall, 2), None),
        Call::Seccomp | Call::Prctl => ("seccomp", None, None),
        Call::LandlockRestrictSelf => ("landlock", None, None),
        _ => return None,
    })
}

fn string(syscall: &Syscall, slot: u16) -> Option<String> {
    let bytes = syscall.raw.bytes(Tag::Name, slot).filter(|bytes| !bytes.is_empty())?;
    Some(text::from_bytes(bytes).into_owned())
}
