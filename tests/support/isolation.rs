//! Private network and mount namespaces for one test.

use std::process::Command;

use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::thread::UnshareFlags;

use super::{PATH, succeed};

/// Runs `test` where loopback is the only network and mounts reach nobody else.
/// The threads and programs that it starts are there too.
pub fn isolated<T: Send>(test: impl FnOnce() -> T + Send) -> T {
    let inside = || {
        let namespaces = UnshareFlags::NEWNET | UnshareFlags::NEWNS | UnshareFlags::FS;
        #[allow(unsafe_code, reason = "there is no safe form of this call")]
        // SAFETY: only unsharing the descriptor table could invalidate what other threads hold.
        unsafe { rustix::thread::unshare_unsafe(namespaces) }.expect("create namespaces");
        mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC).unwrap();
        succeed(Command::new("ip").env("PATH", PATH).args(["link", "set", "lo", "up"]));
        test()
    };
    // Namespaces belong to a thread, and the harness may run the next test on this one.
    let outcome = std::thread::scope(|scope| scope.spawn(inside).join());
    outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
