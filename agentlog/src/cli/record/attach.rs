//! `agentlog attach`

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::cli::Global;
use crate::launch::{self, Recording};

#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    recording: Recording,
    /// The process at the top of the tree
    pid: u32,
}

pub fn run(global: &Global, Arguments { recording, pid }: &Arguments) -> Result<ExitCode> {
    let session = launch::attach(&global.store, recording, *pid)?;
    let _ = writeln!(
        io::stderr(),
        "agentlog: recording process {pid} and its descendants from now on; their earlier history \
         is unknown.\nagentlog: the recording ends with them, or with `agentlog stop {session}`."
    );
    writeln!(io::stdout(), "{session}")?;
    Ok(ExitCode::SUCCESS)
}
