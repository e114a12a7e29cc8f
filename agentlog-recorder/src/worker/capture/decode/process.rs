//! Forks, execs and exits, and the table of live processes that they keep.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use agentlog_common::record::{
    self, Arguments, CWD_SLOT, MAX_ARGUMENTS, MAX_VARIABLE, SCRIPT_SLOT, Tag,
};
use agentlog_ledger::event::ProcessId;
use agentlog_ledger::event::container::Container;
use agentlog_ledger::event::kernel::Fact;
use agentlog_ledger::event::process::{Adopt, Exec, Exit, Fork};
use agentlog_ledger::text;
use agentlog_patterns::container::{self, RuntimeCall};

use super::location::{Effort, LastLink, Places};
use super::surroundings::Surroundings;
use super::{Syscall, file};
use crate::worker::capture::names;
use crate::worker::capture::raw::Raw;

/// Only a lost exec leaves its arguments behind, and only a lost exit its process.
const MAX_WAITING_EXECS: usize = 64;
const MAX_REMEMBERED: usize = 1 << 18;

#[derive(Default)]
pub struct Table {
    /// Those of a process that has no parent in the record.
    pub outermost: Surroundings,
    live: BTreeMap<ProcessId, Live>,
    by_pid: HashMap<u32, ProcessId>,
    /// The live processes that only keep an engine's namespaces in being.
    pub placeholders: HashSet<ProcessId>,
    /// The pieces that have arrived ahead of their exec, by process and thread.
    arguments: BTreeMap<(ProcessId, u32), Vec<u8>>,
}

#[derive(Clone, Default)]
struct Live {
    pid: u32,
    exe: Option<Rc<str>>,
    /// The pids that the process passes to calls are not the recorder's.
    has_own_pids: bool,
    around: Surroundings,
}

impl Table {
    pub fn adopt(&mut self, number: ProcessId, process: &Adopt) {
        let exe = process.exe.as_deref().map(Rc::from);
        let (around, has_own_pids) = (self.outermost.clone(), self.outermost.is_inside);
        self.insert(number, Live { pid: process.pid, exe, has_own_pids, around });
    }

    pub fn fork(&mut self, raw: Raw) -> Option<Fact> {
        let record::Fork { clone_flags, parent, pid, inner_pid } = raw.get(Tag::Body)?;
        let inner_pid = Some(inner_pid as u32).filter(|inner| *inner != pid);
        let exe = self.live.get(&parent).and_then(|parent| parent.exe.clone());
        let (around, has_own_pids) = (self.around(parent).clone(), inner_pid.is_some());
        self.insert(raw.header.process, Live { pid, exe, has_own_pids, around });
        Some(match parent {
            0 => Adopt { pid, ..Adopt::default() }.into(),
            _ => Fork { parent, pid, inner_pid, namespaces: names::namespaces(clone_flags) }.into(),
        })
    }

    pub fn around(&self, process: ProcessId) -> &Surroundings {
        self.live.get(&process).map_or(&self.outermost, |process| &process.around)
    }

    pub fn mount(&mut self, raw: Raw, places: &Places) -> Option<()> {
        let is_first = raw.get::<u64>(Tag::Body)? == 0;
        if let Some(process) = self.live.get_mut(&raw.header.process) {
            let table = process.around.mounts.take().filter(|_| !is_first);
            places.note_mount(
                raw,
                Rc::make_mut(process.around.mounts.insert(table.unwrap_or_default())),
            );
        }
        Some(())
    }

    /// Notes that a process is the runtime of a container, if this exec shows that.
    pub fn container(&mut self, raw: Raw, exec: &Exec, places: &Places) -> Option<Container> {
        let call = RuntimeCall::parse(&exec.argv).filter(|_| exec.interpreter.is_none())?;
        let around = &mut self.live.get_mut(&raw.header.process)?.around;
        let id = Some(container::short_id(call.id).into());
        // A runtime may run a sealed copy of itself, or another runtime.
        if std::mem::replace(&mut around.container, id) == around.container {
            return None;
        }
        (around.is_inside, around.runtimes_namespace) = (false, places.namespace(raw, CWD_SLOT));
        let action = if call.is_exec { "exec" } else { "start" }.into();
        Some(Container { id: call.id.into(), action })
    }

    fn insert(&mut self, number: ProcessId, process: Live) {
        self.by_pid.insert(process.pid, number);
        self.live.insert(number, process);
        if self.live.len() > MAX_REMEMBERED
            && let Some((_, oldest)) = self.live.pop_first()
        {
            self.by_pid.remove(&oldest.pid);
        }
    }

    pub fn exit(&mut self, raw: Raw) -> Option<Exit> {
        let status = raw.get::<record::Exit>(Tag::Body)?.status as i32;
        self.placeholders.remove(&raw.header.process);
        if let Some(process) = self.live.remove(&raw.header.process) {
            self.by_pid.remove(&process.pid);
        }
        Some(if libc::WIFEXITED(status) {
            Exit { code: Some(libc::WEXITSTATUS(status)), signal: None }
        } else {
            Exit { code: None, signal: Some(names::signal(libc::WTERMSIG(status) as u32)) }
        })
    }

    pub fn arguments(&mut self, raw: Raw) -> Option<()> {
        let Arguments { thread, offset, .. } = raw.get(Tag::Arguments)?;
        let bytes = self.arguments.entry((raw.header.process, thread)).or_default();
        // An offset of zero starts afresh, in case the thread's last exec was lost.
        bytes.truncate(offset as usize);
        bytes.extend_from_slice(raw.bytes(Tag::Data, 0)?);
        bytes.truncate(MAX_ARGUMENTS as usize);
        if self.arguments.len() > MAX_WAITING_EXECS {
            self.arguments.pop_first();
        }
        Some(())
    }

    pub fn exec(&mut self, raw: Raw, places: &mut Places) -> Option<Exec> {
        let is_script = raw.get::<record::Exec>(Tag::Body)?.is_script != 0;
        let name = raw.bytes(Tag::Name, 0);
        if let Some(Live { around, .. }) = self.live.get_mut(&raw.header.process) {
            around.is_inside = around.container.is_some()
                && around.is_beyond_runtime(places.namespace(raw, CWD_SLOT));
            places.around.is_inside = around.is_inside;
        }
        let binary = places.resolved(raw, name);
        if let (Some(process), Some(binary)) = (self.live.get_mut(&raw.header.process), &binary) {
            process.exe = Some(binary.path.as_str().into());
        }
        let mut exec = self.begin_exec(raw, places)?;
        (exec.program, exec.interpreter) = match binary {
            Some(binary) if !is_script => (binary, None),
            // By now the kernel has closed the script, and holds only its name.
            binary => (
                places.join(raw, SCRIPT_SLOT, name, LastLink::Followed, Effort::Full),
                binary.map(|it| it.path),
            ),
        };
        exec.from_memory = exec.program.deleted && exec.program.path.starts_with("/memfd:")
            || exec.interpreter.as_ref().is_some_and(|path| path.starts_with("/memfd:"));
        for variable in raw.all(Tag::Variable, 0) {
            let (kept, cut) = variable.split_at(variable.len().min(MAX_VARIABLE));
            let kept = text::from_bytes(kept);
            let (name, value) = kept.split_once('=')?;
            // Of two with one name, programs see the first, but their loader sees the last.
            if name.starts_with("LD_") || !exec.env.contains_key(name) {
                let mark = if cut.is_empty() { "" } else { "…" };
                exec.env.insert(name.to_owned(), format!("{value}{mark}"));
            }
        }
        self.placeholders.remove(&raw.header.process);
        if container::is_placeholder(exec.program.real_path(), &exec.argv) {
            self.placeholders.insert(raw.header.process);
        }
        Some(exec)
    }

    pub fn failed_exec(&mut self, syscall: &Syscall, places: &mut Places) -> Option<Exec> {
        Some(Exec {
            program: file::operand(syscall, places, 0, Effort::Routine),
            error: syscall.error(),
            ..self.begin_exec(syscall.raw, places)?
        })
    }

    fn begin_exec(&mut self, raw: Raw, places: &Places) -> Option<Exec> {
        let Arguments { length, thread, offset } = raw.get(Tag::Arguments)?;
        let mut bytes = self.arguments.remove(&(raw.header.process, thread)).unwrap_or_default();
        bytes.truncate(offset as usize);
        Some(Exec {
            argv: text::split_arguments(&bytes),
            argv_cut: (bytes.len() as u64 != length).then_some(length),
            cwd: places.directory(raw, Tag::Base, CWD_SLOT),
            ..Exec::default()
        })
    }

    pub fn exe(&self, process: ProcessId) -> Option<&str> {
        self.live.get(&process)?.exe.as_deref()
    }

    /// Whether a pid that `caller` passes means the same process to the recorder.
    pub fn shares_our_pids(&self, caller: ProcessId) -> bool {
        self.live.get(&caller).is_some_and(|caller| !caller.has_own_pids)
    }

    pub fn with_pid(&self, pid: u32) -> Option<ProcessId> {
        self.by_pid.get(&pid).copied()
    }
}
