//! Links `agentlog-hook` statically, so that it runs in an image with any C library, or none.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::Result;

/// Rust can make only a whole build static. For one program, it asks for these shared libraries
/// anyway, and so finds stand-ins that name the static ones.
const LIBRARIES: [&str; 7] = ["c", "dl", "gcc_s", "m", "pthread", "rt", "util"];

pub fn link(out: &Path) -> Result {
    let linker = env::var_os("RUSTC_LINKER").unwrap_or("cc".into());
    if !Command::new(linker).arg("-print-file-name=libc.a").output()?.stdout.starts_with(b"/") {
        println!("cargo::warning=without libc.a (glibc-static), agentlog-hook needs glibc to run");
        return Ok(());
    }
    let folder = out.join("static");
    fs::create_dir_all(&folder)?;
    for name in LIBRARIES {
        let archive = if name == "gcc_s" { "gcc_eh" } else { name };
        let script = format!("GROUP(-l:lib{archive}.a -l:libc.a -l:libgcc_eh.a -l:libgcc.a)\n");
        fs::write(folder.join(format!("lib{name}.so")), script)?;
    }
    for argument in ["-static-pie".into(), format!("-L{}", folder.display())] {
        println!("cargo::rustc-link-arg-bin=agentlog-hook={argument}");
    }
    Ok(())
}
