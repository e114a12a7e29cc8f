//! `agentlog doctor`

use std::process::ExitCode;

use anyhow::{Context, Result};
use rustix::process::Pid;

use super::Global;
use crate::doctor::{self, Status};
use crate::present::{Format, print_records};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Be the program that the doctor with this pid records
    #[arg(long, hide = true, value_name = "PID", value_parser = clap::value_parser!(i32).range(1..))]
    canary: Option<i32>,
}

impl Args {
    pub fn run(self, global: &Global) -> Result<ExitCode> {
        if let Some(pid) = self.canary {
            doctor::canary::trip_probes(Pid::from_raw(pid).context("not a pid")?)?;
            return Ok(ExitCode::SUCCESS);
        }
        let checks = doctor::examine(&global.store);
        print_records(self.format, &["check", "status", "detail"], &checks)?;
        let is_healthy = checks.iter().all(|check| check.status != Status::Failed);
        Ok(if is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
