//! Names for the kernel's numbers. x86-64 and arm64 agree on all of these.

use std::sync::LazyLock;

use agentlog_common::record::TRAPPED;
use agentlog_ledger::event::Word;

/// Names in the order of their numbers, with `-` for a gap.
struct Table {
    prefix: &'static str,
    names: LazyLock<Vec<&'static str>>,
}

macro_rules! table {
    ($name:ident, $prefix:literal, $names:literal) => {
        static $name: Table =
            Table { prefix: $prefix, names: LazyLock::new(|| $names.split(' ').collect()) };
    };
}

impl Table {
    /// A number that is newer than the table is given after a prefix.
    fn name(&self, number: u64) -> Word {
        match self.names.get(number as usize).filter(|name| **name != "-") {
            Some(name) => Word::Borrowed(name),
            None => format!("{}{number}", self.prefix).into(),
        }
    }
}

table! { ERRORS, "E", "\
- EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT \
ENOTBLK EBUSY EEXIST EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG \
ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM ERANGE EDEADLK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY \
ELOOP - ENOMSG EIDRM ECHRNG EL2NSYNC EL3HLT EL3RST ELNRNG EUNATCH ENOCSI EL2HLT EBADE EBADR \
EXFULL ENOANO EBADRQC EBADSLT - EBFONT ENOSTR ENODATA ETIME ENOSR ENONET ENOPKG EREMOTE \
ENOLINK EADV ESRMNT ECOMM EPROTO EMULTIHOP EDOTDOT EBADMSG EOVERFLOW ENOTUNIQ EBADFD EREMCHG \
ELIBACC ELIBBAD ELIBSCN ELIBMAX ELIBEXEC EILSEQ ERESTART ESTRPIPE EUSERS ENOTSOCK \
EDESTADDRREQ EMSGSIZE EPROTOTYPE ENOPROTOOPT EPROTONOSUPPORT ESOCKTNOSUPPORT EOPNOTSUPP \
EPFNOSUPPORT EAFNOSUPPORT EADDRINUSE EADDRNOTAVAIL ENETDOWN ENETUNREACH ENETRESET \
ECONNABORTED ECONNRESET ENOBUFS EISCONN ENOTCONN ESHUTDOWN ETOOMANYREFS ETIMEDOUT \
ECONNREFUSED EHOSTDOWN EHOSTUNREACH EALREADY EINPROGRESS ESTALE EUCLEAN ENOTNAM ENAVAIL \
EISNAM EREMOTEIO EDQUOT ENOMEDIUM EMEDIUMTYPE ECANCELED ENOKEY EKEYEXPIRED EKEYREVOKED \
EKEYREJECTED EOWNERDEAD ENOTRECOVERABLE ERFKILL EHWPOISON" }

table! { SIGNALS, "SIG", "\
- SIGHUP SIGINT SIGQUIT SIGILL SIGTRAP SIGABRT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 \
SIGPIPE SIGALRM SIGTERM SIGSTKFLT SIGCHLD SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG \
SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO SIGPWR SIGSYS" }

table! { CAPABILITIES, "CAP_", "\
CAP_CHOWN CAP_DAC_OVERRIDE CAP_DAC_READ_SEARCH CAP_FOWNER CAP_FSETID CAP_KILL CAP_SETGID \
CAP_SETUID CAP_SETPCAP CAP_LINUX_IMMUTABLE CAP_NET_BIND_SERVICE CAP_NET_BROADCAST \
CAP_NET_ADMIN CAP_NET_RAW CAP_IPC_LOCK CAP_IPC_OWNER CAP_SYS_MODULE CAP_SYS_RAWIO \
CAP_SYS_CHROOT CAP_SYS_PTRACE CAP_SYS_PACCT CAP_SYS_ADMIN CAP_SYS_BOOT CAP_SYS_NICE \
CAP_SYS_RESOURCE CAP_SYS_TIME CAP_SYS_TTY_CONFIG CAP_MKNOD CAP_LEASE CAP_AUDIT_WRITE \
CAP_AUDIT_CONTROL CAP_SETFCAP CAP_MAC_OVERRIDE CAP_MAC_ADMIN CAP_SYSLOG CAP_WAKE_ALARM \
CAP_BLOCK_SUSPEND CAP_AUDIT_READ CAP_PERFMON CAP_BPF CAP_CHECKPOINT_RESTORE" }

table! { URING_OPERATIONS, "op_", "\
nop readv writev fsync read_fixed write_fixed poll_add poll_remove sync_file_range sendmsg \
recvmsg timeout timeout_remove accept async_cancel link_timeout connect fallocate openat \
close files_update statx read write fadvise madvise send recv openat2 epoll_ctl splice \
provide_buffers remove_buffers tee shutdown renameat unlinkat mkdirat symlinkat linkat \
msg_ring fsetxattr setxattr fgetxattr getxattr socket uring_cmd send_zc sendmsg_zc \
read_multishot waitid futex_wait futex_wake futex_waitv fixed_fd_install ftruncate bind \
listen recv_zc epoll_wait readv_fixed writev_fixed pipe" }

table! { BPF_COMMANDS, "command_", "\
map_create - - - - prog_load obj_pin obj_get prog_attach prog_detach - - - prog_get_fd_by_id \
map_get_fd_by_id - - raw_tracepoint_open - - - - - - - - - - link_create link_update \
link_get_fd_by_id - - - link_detach" }

/// The error of a call that returned `result`, if it failed.
pub fn error(result: i64) -> Option<Word> {
    Some(match result {
        0.. => return None,
        TRAPPED => "SIGSYS".into(),
        // The kernel's own codes for a call that a signal interrupted, which may be made again.
        -516..=-512 => "EINTR".into(),
        _ => ERRORS.name(result.unsigned_abs()),
    })
}

pub fn signal(number: u32) -> Word {
    SIGNALS.name(number.into())
}

pub fn capabilities(set: u64) -> Vec<Word> {
    (0..64).filter(|bit| set >> bit & 1 != 0).map(|bit| CAPABILITIES.name(bit)).collect()
}

pub fn uring_operation(opcode: u32) -> Word {
    URING_OPERATIONS.name(opcode.into())
}

pub fn bpf_command(command: u32) -> Word {
    BPF_COMMANDS.name(command.into())
}

/// The namespaces among the flags of `clone`, `unshare` or `setns`.
pub fn namespaces(set: u64) -> Vec<Word> {
    let known = [
        (libc::CLONE_NEWUSER, "user"),
        (libc::CLONE_NEWNS, "mount"),
        (libc::CLONE_NEWPID, "pid"),
        (libc::CLONE_NEWNET, "net"),
        (libc::CLONE_NEWIPC, "ipc"),
        (libc::CLONE_NEWUTS, "uts"),
        (libc::CLONE_NEWCGROUP, "cgroup"),
        (libc::CLONE_NEWTIME, "time"),
    ];
    flags(set as i32, &known)
}

/// The names whose bits are all set.
pub fn flags(set: i32, known: &[(i32, &'static str)]) -> Vec<Word> {
    known.iter().filter(|(bits, _)| set & bits == *bits).map(|(_, name)| (*name).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tables_line_up_with_libc() {
        assert_eq!(error(-i64::from(libc::ENOENT)).unwrap(), "ENOENT");
        assert_eq!(error(-i64::from(libc::EHWPOISON)).unwrap(), "EHWPOISON");
        assert_eq!(error(-999).unwrap(), "E999");
        assert_eq!(error(3), None);
        assert_eq!(signal(libc::SIGSYS as u32), "SIGSYS");
        assert_eq!(capabilities(1 << 21 | 1 << 63), ["CAP_SYS_ADMIN", "CAP_63"]);
    }
}
