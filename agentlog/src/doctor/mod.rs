//! Checks that this machine can record, and says what to do if it cannot.

mod agents;
pub mod canary;
mod machine;

use std::path::Path;

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Check {
    pub check: &'static str,
    pub status: Status,
    /// What was found, and for a problem what to do about it.
    pub detail: String,
}

impl Check {
    fn new(check: &'static str, (status, detail): (Status, impl Into<String>)) -> Self {
        Self { check, status, detail: detail.into() }
    }
}

pub fn examine(store: &Path) -> Vec<Check> {
    let mut checks = vec![
        Check::new("kernel", machine::kernel()),
        Check::new("btf", machine::btf()),
        Check::new("privileges", machine::privileges()),
        Check::new("store", machine::store(store)),
        Check::new("key", machine::key(store)),
    ];
    // After a failure the trial would fail too, for the same reason.
    if checks.iter().all(|check| check.status != Status::Failed) {
        checks.extend(canary::trial(store));
    }
    checks.extend(agents::coverage().chain(agents::engines()));
    checks
}
