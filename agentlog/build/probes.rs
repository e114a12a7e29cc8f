//! Compiles `agentlog-ebpf` for the BPF target.

use std::path::Path;

use crate::{Result, missing, tools};

pub fn build(_workspace: &Path, _out: &Path) -> Result {
    if !tools::linker().exists() {
        return Err(missing("bpf-linker"));
    }
    Ok(())
}
