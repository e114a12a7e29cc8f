//! Everything that differs between architectures: call numbers and registers.

use agentlog_common::call::Call::{self, *};
use agentlog_common::call::{CallTable, NUMBERS};
use agentlog_common::field::Registers;
use anyhow::{Context, Result};

use super::btf::Btf;

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
compile_error!("agentlog has call numbers for x86-64 and arm64 only");

const IS_X86: bool = cfg!(target_arch = "x86_64");

/// The architecture has no such call.
const NO: usize = usize::MAX;

/// Each call's number on x86-64, i386, arm64 and 32-bit Arm.
#[rustfmt::skip]
const CALLS: &[(Call, [usize; 4])] = &[
    (Open, [2, 5, NO, 5]),
    (Creat, [85, 8, NO, 8]),
    (Openat, [257, 295, 56, 322]),
    (Openat2, [437, 437, 437, 437]),
    (OpenByHandle, [304, 342, 265, 371]),
    (Unlink, [87, 10, NO, 10]),
    (Unlinkat, [263, 301, 35, 328]),
    (Rmdir, [84, 40, NO, 40]),
    (Rename, [82, 38, NO, 38]),
    (Renameat, [264, 302, 38, 329]),
    (Renameat2, [316, 353, 276, 382]),
    (Mkdir, [83, 39, NO, 39]),
    (Mkdirat, [258, 296, 34, 323]),
    (Link, [86, 9, NO, 9]),
    (Linkat, [265, 303, 37, 330]),
    (Symlink, [88, 83, NO, 83]),
    (Symlinkat, [266, 304, 36, 331]),
    (Truncate, [76, 92, 45, 92]),
    (Truncate64, [NO, 193, NO, 193]),
    (Ftruncate, [77, 93, 46, 93]),
    (Ftruncate64, [NO, 194, NO, 194]),
    (Chmod, [90, 15, NO, 15]),
    (Fchmod, [91, 94, 52, 94]),
    (Fchmodat, [268, 306, 53, 333]),
    (Fchmodat, [452, 452, 452, 452]), // fchmodat2
    (Chown, [92, 212, NO, 212]),
    (Chown16, [NO, 182, NO, 182]),
    (Lchown, [94, 198, NO, 198]),
    (Lchown16, [NO, 16, NO, 16]),
    (Fchown, [93, 207, 55, 207]),
    (Fchown16, [NO, 95, NO, 95]),
    (Fchownat, [260, 298, 54, 325]),
    (Mknod, [133, 14, NO, 14]),
    (Mknodat, [259, 297, 33, 324]),
    (Execve, [59, 11, 221, 11]),
    (Execveat, [322, 358, 281, 387]),
    (Setuid, [105, 213, 146, 213]),
    (Setuid, [NO, 23, NO, 23]), // 16-bit ids
    (Setgid, [106, 214, 144, 214]),
    (Setgid, [NO, 46, NO, 46]), // 16-bit ids
    (Setreuid, [113, 203, 145, 203]),
    (Setreuid, [NO, 70, NO, 70]), // 16-bit ids
    (Setregid, [114, 204, 143, 204]),
    (Setregid, [NO, 71, NO, 71]), // 16-bit ids
    (Setresuid, [117, 208, 147, 208]),
    (Setresuid, [NO, 164, NO, 164]), // 16-bit ids
    (Setresgid, [119, 210, 149, 210]),
    (Setresgid, [NO, 170, NO, 170]), // 16-bit ids
    (Setfsuid, [122, 215, 151, 215]),
    (Setfsuid, [NO, 138, NO, 138]), // 16-bit ids
    (Setfsgid, [123, 216, 152, 216]),
    (Setfsgid, [NO, 139, NO, 139]), // 16-bit ids
    (Setgroups, [116, 206, 159, 206]),
    (Setgroups, [NO, 81, NO, 81]), // 16-bit ids
    (Capset, [126, 185, 91, 185]),
    (Socketcall, [NO, 102, NO, NO]),
    (Connect, [42, 362, 203, 283]),
    (Bind, [49, 361, 200, 282]),
    (Listen, [50, 363, 201, 284]),
    (Accept, [43, NO, 202, 285]),
    (Accept, [288, 364, 242, 366]), // accept4
    (Write, [1, 4, 64, 4]),
    (Writev, [20, 146, 66, 146]),
    (Writev, [328, 379, 287, 393]), // pwritev2
    (Send, [NO, NO, NO, 289]),
    (Sendto, [44, 369, 206, 290]),
    (Sendmsg, [46, 370, 211, 296]),
    (Sendmmsg, [307, 345, 269, 374]),
    (Sendfile, [40, 187, 71, 187]),
    (Sendfile, [NO, 239, NO, 239]), // sendfile64
    (Splice, [275, 313, 76, 340]),
    (Read, [0, 3, 63, 3]),
    (Readv, [19, 145, 65, 145]),
    (Readv, [327, 378, 286, 392]), // preadv2
    (Recvfrom, [NO, NO, NO, 291]), // recv
    (Recvfrom, [45, 371, 207, 292]),
    (Recvmsg, [47, 372, 212, 297]),
    (Recvmmsg, [299, 337, 243, 365]),
    (Recvmmsg, [NO, 417, NO, 417]), // recvmmsg_time64
    (Kill, [62, 37, 129, 37]),
    (Kill, [200, 238, 130, 238]), // tkill
    (Tgkill, [234, 270, 131, 268]),
    (Sigqueue, [129, 178, 138, 178]), // rt_sigqueueinfo
    (Tgsigqueue, [297, 335, 240, 363]), // rt_tgsigqueueinfo
    (PidfdSendSignal, [424, 424, 424, 424]),
    (PidfdGetfd, [438, 438, 438, 438]),
    (Ptrace, [101, 26, 117, 26]),
    (ProcessVmReadv, [310, 347, 270, 376]),
    (Keyctl, [250, 288, 219, 311]),
    (ProcessVmWritev, [311, 348, 271, 377]),
    (Mount, [165, 21, 40, 21]),
    (Umount, [NO, 22, NO, NO]),
    (Umount, [166, 52, 39, 52]), // umount2
    (MoveMount, [429, 429, 429, 429]),
    (OpenTree, [428, 428, 428, 428]),
    (OpenTree, [467, 467, 467, 467]), // open_tree_attr
    (Fsopen, [430, 430, 430, 430]),
    (MountSetattr, [442, 442, 442, 442]),
    (PivotRoot, [155, 217, 41, 218]),
    (Chroot, [161, 61, 51, 61]),
    (Unshare, [272, 310, 97, 337]),
    (Setns, [308, 346, 268, 375]),
    (Bpf, [321, 357, 280, 386]),
    (InitModule, [175, 128, 105, 128]),
    (FinitModule, [313, 350, 273, 379]),
    (DeleteModule, [176, 129, 106, 129]),
    (Seccomp, [317, 354, 277, 383]),
    (Prctl, [157, 172, 167, 172]),
    (LandlockRestrictSelf, [446, 446, 446, 446]),
];

/// The calls that x32 numbers apart from x86-64.
const X32_CALLS: &[(Call, usize)] = &[
    (Readv, 515),
    (Writev, 516),
    (Recvfrom, 517),
    (Sendmsg, 518),
    (Recvmsg, 519),
    (Execve, 520),
    (Ptrace, 521),
    (Sigqueue, 524),
    (Tgsigqueue, 536),
    (Recvmmsg, 537),
    (Sendmmsg, 538),
    (ProcessVmReadv, 539),
    (ProcessVmWritev, 540),
    (Execveat, 545),
    (Readv, 546),
    (Writev, 547),
];

pub fn call_table() -> CallTable {
    let mut table = [[Unrecorded as u8; 2]; NUMBERS];
    for &(call, numbers) in CALLS {
        let ours = if IS_X86 { &numbers[..2] } else { &numbers[2..] };
        for (width, &number) in ours.iter().enumerate().filter(|(_, number)| **number != NO) {
            table[number][width] = call as u8;
        }
    }
    for &(call, number) in X32_CALLS.iter().filter(|_| IS_X86) {
        table[number][0] = call as u8;
    }
    table
}

pub fn registers(btf: &Btf) -> Result<Registers> {
    let offset = |path: &str| btf.offset(path).with_context(|| format!("no `{path}` in BTF"));
    let register = |name: &str| offset(&format!("pt_regs.{name}"));
    let six = |names: [&str; 6]| -> Result<[u32; 6]> {
        let mut offsets = [0; 6];
        for (offset, name) in offsets.iter_mut().zip(names) {
            *offset = register(name)?;
        }
        Ok(offsets)
    };
    if IS_X86 {
        Ok(Registers {
            number: register("orig_ax")?,
            result: register("ax")?,
            before_result: register("orig_ax")?,
            native: six(["di", "si", "dx", "r10", "r8", "r9"])?,
            compat: six(["bx", "cx", "dx", "si", "di", "bp"])?,
            // TS_COMPAT. The code segment would not show `int 0x80` from a 64-bit process.
            compat_word: offset("task_struct.thread_info.status")?,
            compat_bit: 1 << 1,
            x32_bit: 1 << 30,
        })
    } else {
        // The result overwrites x0, so the kernel keeps the first argument apart.
        let x0 = register("regs")?;
        let arguments = [register("orig_x0")?, x0 + 8, x0 + 16, x0 + 24, x0 + 32, x0 + 40];
        Ok(Registers {
            number: register("syscallno")?,
            result: x0,
            before_result: arguments[0],
            native: arguments,
            compat: arguments,
            // TIF_32BIT
            compat_word: offset("task_struct.thread_info.flags")?,
            compat_bit: 1 << 22,
            x32_bit: 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_number_is_used_twice() {
        for column in 0..4 {
            let mut seen = HashSet::new();
            for (call, numbers) in CALLS {
                assert!(numbers[column] == NO || seen.insert(numbers[column]), "{call:?}");
            }
        }
    }

    #[test]
    fn every_call_has_a_number() {
        for call in &Call::ALL[1..] {
            assert!(CALLS.iter().any(|(numbered, _)| numbered == call), "{call:?}");
        }
    }
}
