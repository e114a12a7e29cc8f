//! Private network and mount namespaces for one test.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::process::Command;

use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_change};
use rustix::thread::UnshareFlags;

use super::{AGENTLOG, PATH, succeed};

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

/// [`isolated`], with an empty `/tmp` and `/run`, where an agent would find its other copies.
pub fn secluded<T: Send>(test: impl FnOnce() -> T + Send) -> T {
    const EMPTIED: [&str; 2] = ["/tmp", "/run"];
    isolated(|| {
        let needed = [Path::new(AGENTLOG).parent().unwrap(), Path::new(env!("AGENTLOG_TOOLS"))];
        let hidden = needed.into_iter().filter(|it| EMPTIED.iter().any(|top| it.starts_with(top)));
        let hidden = Vec::from_iter(hidden.map(|folder| (folder, File::open(folder).unwrap())));
        for top in EMPTIED {
            mount("tmpfs", top, "tmpfs", MountFlags::empty(), None).unwrap();
        }
        for (folder, open) in hidden {
            fs::create_dir_all(folder).unwrap();
            mount_bind(format!("/proc/thread-self/fd/{}", open.as_raw_fd()), folder).unwrap();
        }
        test()
    })
}
