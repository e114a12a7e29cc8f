//! Fits the probes to the running kernel, loads them and attaches them.

use std::io;

use agentlog_agents::containers;
use agentlog_common::field::{ABSENT, Field, Offsets, Registers};
use agentlog_common::state::command;
use anyhow::{Context, Result, anyhow, bail, ensure};
use aya::programs::RawTracePoint;
use aya::{Ebpf, EbpfLoader};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use zerocopy::IntoBytes;

use super::btf::Btf;
use super::builds::Build;
use super::{arch, variables};
use crate::probes::{Probes, control};

const BTF_PATH: &str = "/sys/kernel/btf/vmlinux";
const MAX_RING_SIZE: u32 = 1 << 30;
const MAX_PROCESSES: u32 = 1 << 22;
/// TCP connections that can be followed at once.
const MAX_SOCKETS: u32 = 16_384;

/// A program, the names that its tracepoint has had, and whether to record without it.
const TRACEPOINTS: [(&str, &[&str], Need); 8] = [
    ("sys_exit", &["sys_exit"], Need::Always),
    ("task_newtask", &["task_newtask"], Need::Always),
    ("sched_process_exec", &["sched_process_exec"], Need::Always),
    ("sched_process_exit", &["sched_process_exit"], Need::Always),
    ("signal_generate", &["signal_generate"], Need::Always),
    ("inet_sock_set_state", &["inet_sock_set_state"], Need::Always),
    ("io_uring_submit", &["io_uring_submit_req", "io_uring_submit_sqe"], Need::WithUring),
    ("io_uring_complete", &["io_uring_complete"], Need::WithUring),
];

#[derive(PartialEq)]
enum Need {
    Always,
    /// A kernel can be built without io_uring, and its structs change more than others.
    WithUring,
}

const URING_FIELDS: &str = "io_";
/// The prefixes of the fields that a kernel may lack.
const OPTIONAL_FIELDS: [&str; 5] =
    [URING_FIELDS, "unix_", "mptcp_", "sock_common.skc_v6_", "pid_namespace.idr"];

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// In bytes. It is rounded up to a power of two, and to a whole page.
    pub ring_size: u32,
    /// How many processes can be followed at once.
    pub max_processes: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { ring_size: 32 << 20, max_processes: 32_768 }
    }
}

impl Probes {
    pub fn load(settings: &Settings) -> Result<Self> {
        ensure!(settings.ring_size <= MAX_RING_SIZE, "the ring can be at most 1 GiB");
        ensure!(
            (1..=MAX_PROCESSES).contains(&settings.max_processes),
            "the limit on processes must be from 1 to {MAX_PROCESSES}"
        );
        let (layout, direct) = with_btf(|btf| Ok((Layout::of(btf)?, Build::direct(btf))))?;

        // Before Linux 5.11 maps count as locked memory. Later kernels may refuse, and do not need it.
        let locked = getrlimit(Resource::Memlock);
        let _ = setrlimit(Resource::Memlock, Rlimit { current: None, maximum: None });
        let load = |build| Self::load_build(&build, &layout, settings);
        let slower = |error: &_| tracing::warn!("the probes will read through helpers: {error:#}");
        let direct = direct.and_then(|build| load(build).inspect_err(slower).ok());
        let probes = direct.map_or_else(|| load(Build::with_helpers()), Ok)?;
        setrlimit(Resource::Memlock, locked)?;
        Ok(probes)
    }

    fn load_build(build: &Build, layout: &Layout, settings: &Settings) -> Result<Self> {
        let Layout { offsets, registers } = layout;
        let page = rustix::param::page_size() as u32;
        let ring_size = settings.ring_size.max(page).next_power_of_two();
        // The last quarter is kept for what must not be pushed out by a flood of reads.
        let routine_limit = u64::from(ring_size / 4 * 3);
        let follows_engines = containers::is_enabled();

        let ebpf = EbpfLoader::new()
            // Nothing in the probes is relocated by aya, and the attempt is slow.
            .btf(None)
            .override_global("OFFSETS", offsets.as_bytes(), true)
            .override_global("REGISTERS", registers.as_bytes(), true)
            .override_global("CALLS", arch::call_table().as_bytes(), true)
            .override_global("VARIABLES", variables::table().as_bytes(), true)
            .override_global("ROUTINE_LIMIT", &routine_limit, true)
            .override_global("FOLLOWS_ENGINES", &u8::from(follows_engines), true)
            .override_global("NUMBERS_TYPE", &build.numbers_type, false)
            .map_max_entries("EVENTS", ring_size)
            .map_max_entries("TREE", settings.max_processes)
            .map_max_entries("SOCKETS", MAX_SOCKETS)
            .load(&build.object)
            .map_err(|error| refused("create the probes' maps", error.into()))?;
        let mut probes = Self {
            ebpf,
            adopted: Vec::new(),
            ring_size,
            follows_engines,
            attached: Vec::new(),
            missing: Vec::new(),
        };
        probes.attach_all(offsets)?;
        Ok(probes)
    }

    fn attach_all(&mut self, offsets: &Offsets) -> Result<()> {
        let loaded = program(&mut self.ebpf, "control")?.load();
        loaded.map_err(|error| refused("load the control program", error.into()))?;
        control(&self.ebpf, command::CALIBRATE, 0)?;

        let mut fields = Field::PATHS.iter().zip(offsets);
        let has_uring = !fields.any(|(path, at)| path.starts_with(URING_FIELDS) && *at == ABSENT);
        for (name, tracepoints, need) in TRACEPOINTS {
            let attached = match need {
                Need::WithUring if !has_uring => Err(anyhow!("io_uring is absent or has changed")),
                _ => attach_raw(program(&mut self.ebpf, name)?, tracepoints),
            };
            match attached {
                Ok(tracepoint) => self.attached.push(tracepoint.to_owned()),
                Err(error) if need == Need::Always => {
                    return Err(refused(&format!("attach to {name}"), error));
                }
                Err(error) => {
                    tracing::warn!("recording without {name}: {error:#}");
                    self.missing.push(tracepoints[0].to_owned());
                }
            }
        }
        Ok(())
    }
}

/// Whether the probes can be fitted to this kernel. It takes no privilege to tell.
pub fn check_kernel_types() -> Result<()> {
    with_btf(Layout::of).map(drop)
}

fn with_btf<T>(read: impl FnOnce(&Btf) -> Result<T>) -> Result<T> {
    let bytes = std::fs::read(BTF_PATH).map_err(no_btf)?;
    read(&Btf::parse(&bytes).ok_or_else(|| no_btf("its format is not understood"))?)
}

/// Where the running kernel keeps what the probes read.
struct Layout {
    offsets: Offsets,
    registers: Registers,
}

impl Layout {
    fn of(btf: &Btf) -> Result<Self> {
        let mut offsets = [ABSENT; Field::PATHS.len()];
        for (offset, path) in offsets.iter_mut().zip(Field::PATHS) {
            let is_optional = OPTIONAL_FIELDS.iter().any(|group| path.starts_with(group));
            match btf.offset(path) {
                Some(found) => *offset = found,
                None if is_optional => {}
                None => bail!(
                    "this kernel has no `{path}`, which the probes read. agentlog needs Linux 5.10 \
                     or later; on a newer kernel, update agentlog"
                ),
            }
        }
        Ok(Self { offsets, registers: arch::registers(btf)? })
    }
}

fn attach_raw(program: &mut RawTracePoint, names: &[&'static str]) -> Result<&'static str> {
    program.load()?;
    let mut failure = anyhow!("no tracepoint was named");
    for name in names {
        match program.attach(name) {
            Ok(_) => return Ok(name),
            Err(error) => failure = error.into(),
        }
    }
    Err(failure)
}

fn program<'a>(ebpf: &'a mut Ebpf, name: &str) -> Result<&'a mut RawTracePoint> {
    Ok(ebpf.program_mut(name).with_context(|| format!("the probes lack `{name}`"))?.try_into()?)
}

fn no_btf(cause: impl std::fmt::Display) -> anyhow::Error {
    anyhow!(
        "cannot use the kernel's BTF type information at {BTF_PATH}: {cause}. agentlog needs a \
         kernel built with CONFIG_DEBUG_INFO_BTF=y, and /sys mounted"
    )
}

fn refused(action: &str, error: anyhow::Error) -> anyhow::Error {
    let errno = error.chain().find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    let advice = match errno {
        Some(libc::EPERM) => {
            "Recording needs root with CAP_BPF and CAP_PERFMON on the host: a container must be \
             privileged, and kernel lockdown must not be in confidentiality mode"
        }
        Some(libc::ENOMEM) => "Free some memory, or pass a smaller --ring-size",
        _ => "agentlog needs Linux 5.10 or later; on such a kernel, please report this",
    };
    // A verifier's log runs to thousands of lines, and ends with the reason.
    let cause = format!("{error:#}");
    let lines: Vec<_> = cause.lines().collect();
    tracing::debug!("{cause}");
    anyhow!("cannot {action}: {}. {advice}", lines[lines.len().saturating_sub(8)..].join("\n"))
}
