//! Ships three stores to S3-compatible storage, and compares Spark's answers with agentlog's.

use anyhow::{Result, bail};

pub fn run() -> Result<()> {
    bail!("`fleet` is not written yet")
}
