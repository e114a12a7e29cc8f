//! The kernel's struct members that the probes read.
//!
//! Rust has no CO-RE relocations. The loader looks each offset up in the kernel's BTF and passes
//! them in a read-only global, which the verifier treats as constants.

macro_rules! fields {
    ($($name:ident = $path:literal,)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field {
            $($name,)+
        }

        impl Field {
            /// In the order of the variants: a struct's name, then the members that lead to the field.
            pub const PATHS: &[&str] = &[$($path,)+];
        }
    };
}

fields! {
    TaskTgid = "task_struct.tgid",
    TaskPidLinks = "task_struct.pid_links",
    TaskLeader = "task_struct.group_leader",
    TaskPid = "task_struct.thread_pid",
    TaskSignal = "task_struct.signal",
    TaskPending = "task_struct.pending.signal",
    TaskExitCode = "task_struct.exit_code",
    TaskCred = "task_struct.cred",
    TaskFiles = "task_struct.files",
    TaskFs = "task_struct.fs",
    TaskMm = "task_struct.mm",
    TaskNamespaces = "task_struct.nsproxy",
    SignalLive = "signal_struct.live",
    SignalFlags = "signal_struct.flags",
    SignalExitCode = "signal_struct.group_exit_code",
    SiginfoCode = "kernel_siginfo.si_code",
    PidLevel = "pid.level",
    PidNumbers = "pid.numbers",
    PidTasks = "pid.tasks",
    NamespacePids = "pid_namespace.idr.idr_rt.xa_head",
    NodeShift = "xa_node.shift",
    NodeSlots = "xa_node.slots",
    ProcPid = "proc_inode.pid",
    ProcInode = "proc_inode.vfs_inode",
    CredUid = "cred.uid",
    CredEuid = "cred.euid",
    CredGid = "cred.gid",
    CredEgid = "cred.egid",
    CredEffective = "cred.cap_effective",
    CredPermitted = "cred.cap_permitted",
    CredNamespace = "cred.user_ns",
    CredGroups = "cred.group_info",
    UserNamespaceLevel = "user_namespace.level",
    GroupCount = "group_info.ngroups",
    GroupIds = "group_info.gid",
    MmArgStart = "mm_struct.arg_start",
    MmArgEnd = "mm_struct.arg_end",
    MmEnvStart = "mm_struct.env_start",
    MmEnvEnd = "mm_struct.env_end",
    MmProgram = "mm_struct.exe_file",
    ProgramFile = "linux_binprm.file",
    ProgramName = "linux_binprm.filename",
    ProgramInterpreter = "linux_binprm.interp",
    FilesTable = "files_struct.fdt",
    TableSize = "fdtable.max_fds",
    TableFiles = "fdtable.fd",
    FsRoot = "fs_struct.root",
    FsCwd = "fs_struct.pwd",
    FilePath = "file.f_path",
    FileMode = "file.f_mode",
    FileInode = "file.f_inode",
    FilePrivate = "file.private_data",
    InodeMode = "inode.i_mode",
    InodeNumber = "inode.i_ino",
    InodeDevice = "inode.i_rdev",
    InodeSuper = "inode.i_sb",
    DentryInode = "dentry.d_inode",
    DentryParent = "dentry.d_parent",
    DentryName = "dentry.d_name",
    DentryHashed = "dentry.d_hash.pprev",
    VfsmountRoot = "vfsmount.mnt_root",
    VfsmountSuper = "vfsmount.mnt_sb",
    SuperDevice = "super_block.s_dev",
    SuperMagic = "super_block.s_magic",
    MountVfsmount = "mount.mnt",
    MountParent = "mount.mnt_parent",
    MountPoint = "mount.mnt_mountpoint",
    MountNamespace = "mount.mnt_ns",
    MountChildren = "mount.mnt_mounts",
    MountSibling = "mount.mnt_child",
    NamespacesMount = "nsproxy.mnt_ns",
    MountNamespaceNumber = "mnt_namespace.ns.inum",
    MountNamespaceRoot = "mnt_namespace.root",
    MountNamespaceChanges = "mnt_namespace.event",
    SocketSock = "socket.sk",
    SocketFile = "socket.file",
    SockFamily = "sock_common.skc_family",
    SockState = "sock_common.skc_state",
    SockFlags = "sock_common.skc_flags",
    SockLocalPort = "sock_common.skc_num",
    SockPeerPort = "sock_common.skc_dport",
    SockLocalV4 = "sock_common.skc_rcv_saddr",
    SockPeerV4 = "sock_common.skc_daddr",
    SockLocalV6 = "sock_common.skc_v6_rcv_saddr",
    SockPeerV6 = "sock_common.skc_v6_daddr",
    SockType = "sock.sk_type",
    SockProtocol = "sock.sk_protocol",
    SockError = "sock.sk_err",
    SockSocket = "sock.sk_socket",
    SockPeerPid = "sock.sk_peer_pid",
    SockPeerCred = "sock.sk_peer_cred",
    TcpSent = "tcp_sock.bytes_sent",
    TcpResent = "tcp_sock.bytes_retrans",
    TcpReceived = "tcp_sock.bytes_received",
    MultipathFirst = "mptcp_sock.first",
    UnixPeer = "unix_sock.peer",
    UnixPath = "unix_sock.path",
    UnixAddress = "unix_sock.addr",
    UnixAddressLength = "unix_address.len",
    UnixAddressName = "unix_address.name",
    RequestFile = "io_kiocb.file",
    RequestOpcode = "io_kiocb.opcode",
    RequestRing = "io_kiocb.ctx",
    RequestUserData = "io_kiocb.cqe.user_data",
    RequestResult = "io_kiocb.cqe.res",
    RingFlags = "io_ring_ctx.flags",
    RingHead = "io_ring_ctx.cached_sq_head",
    RingSize = "io_ring_ctx.sq_entries",
    RingIndexes = "io_ring_ctx.sq_array",
    RingEntries = "io_ring_ctx.sq_sqes",
}

/// The offset of a field that this kernel was built without.
pub const ABSENT: u32 = u32::MAX;

/// aya cannot link a call of a kernel function. So the probes call the helper of this number, which
/// does not exist, and the loader puts `bpf_rdonly_cast` in its place.
pub const CAST_PLACEHOLDER: u32 = 0x0ca5_7000;

pub type Offsets = [u32; Field::PATHS.len()];

crate::plain! {
    /// Where one architecture keeps a system call, as offsets into `pt_regs`.
    pub struct Registers {
        pub number: u32,
        pub result: u32,
        /// Where the kernel keeps what the result's register held before the call.
        pub before_result: u32,
        pub native: [u32; 6],
        pub compat: [u32; 6],
        /// The word of `task_struct`, and the bit in it, that mark a 32-bit call.
        pub compat_word: u32,
        pub compat_bit: u32,
        /// The bit of a call's number that selects the x32 ABI, if there is one.
        pub x32_bit: u32,
    }
}
