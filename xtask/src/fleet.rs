//! Ships three stores to S3-compatible storage, and compares Spark's answers with agentlog's.

use anyhow::Result;

use crate::packages::{self, Debian};
use crate::shell::{Run, SYSTEM_PATH, as_root};
use crate::workspace::{self, Profile};

const SEAWEEDFS_VERSION: &str = "4.18";
const PYSPARK_VERSION: &str = "4.3.0";

pub fn run() -> Result<()> {
    packages::debian(&[
        Debian::program("curl"),
        Debian::providing("default-jre-headless", "java"),
        Debian::providing("iproute2", "ip"),
        Debian::providing("util-linux", "unshare"),
    ])?;
    let weed = packages::conda("seaweedfs", SEAWEEDFS_VERSION)?.join("bin/weed");
    let pyspark = format!("pyspark=={PYSPARK_VERSION}");
    let python = packages::pip(&format!("pyspark-{PYSPARK_VERSION}"), &[&pyspark])?.join("python");
    let agentlog = workspace::build(Profile::Dev)?.agentlog;

    // With no variables and no network but its own loopback, the trial can reach no real account.
    let mut trial = as_root("env")?;
    trial.args(["--ignore-environment", &format!("PATH={SYSTEM_PATH}")]);
    trial.args(["unshare", "--net", "--uts"]).arg(python).arg("-B");
    trial.arg(workspace::root().join("xtask/src/fleet/trial.py")).arg(agentlog).arg(weed).run()
}
