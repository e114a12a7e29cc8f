//! `agentlog completions` and the man pages, both made from the command line's own definition.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use agentlog_ledger::store::{Place, layout, scratch_folder};
use anyhow::{Context, Result};
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

use super::Cli;

#[derive(Subcommand)]
pub enum Command {
    /// Print a script that makes a shell complete agentlog's commands and options
    #[command(after_help = "Example:\n  source <(agentlog completions bash)")]
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Man { folder: PathBuf },
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Completions { shell } => {
                // The generator panics if a write fails, as it does on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "agentlog", &mut script);
                io::stdout().write_all(&script)?;
            }
            Self::Man { folder } => write_pages(&folder)
                .with_context(|| format!("cannot write man pages in {}", folder.display()))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// The generator follows any link, so it writes where nobody else can leave one.
fn write_pages(folder: &Path) -> io::Result<()> {
    let drafts = scratch_folder()?;
    clap_mangen::generate_to(Cli::command(), &drafts)?;
    clap_mangen::generate_to(agentlog_recorder::command(), &drafts)?;
    for page in fs::read_dir(&drafts)? {
        let page = page?;
        Place::at(&folder.join(page.file_name()), Some(0o755))?
            .replace(layout::PUBLIC, |mut file| {
                io::copy(&mut File::open(page.path())?, &mut file)
            })?;
    }
    Ok(())
}
