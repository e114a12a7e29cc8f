//! Runs the capture tests on Debian's kernels, in QEMU.

use std::path::Path;

use anyhow::{Result, bail};

use crate::workspace::Programs;

pub fn run(_test_binary: &Path, _programs: &Programs, _filter: Option<&str>) -> Result<()> {
    bail!("`vm` is not written yet")
}
