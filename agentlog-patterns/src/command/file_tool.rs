//! Knows the programs that change whichever file they are pointed at. Any other tends its own.

use serde::Serialize;

use super::{Code, CommandLine, Interpreter};
use crate::worth::is_among;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileTool {
    /// A shell, inline code, or a tool such as `rm` or `dd`.
    Plain,
    /// It deletes a file only after copying it.
    Mover,
    /// A script that is no installed program.
    Script,
}

const PLAIN: &str = "busybox cat cp dd echo fd find install ln printf rimraf rm rsync shred srm \
    tar tee truncate unlink unzip wipe";
const MOVERS: &str = "brotli bunzip2 bzip2 gunzip gzip lz4 mv pigz unxz unzstd xz zstd";

impl FileTool {
    pub fn of(line: &CommandLine) -> Option<Self> {
        match line.interpreted {
            _ if is_among(line.program, MOVERS) => Some(Self::Mover),
            _ if is_among(line.program, PLAIN) => Some(Self::Plain),
            _ if line.program == "pip" => None,
            Some((Interpreter::Shell, _) | (_, Code::Inline(_) | Code::Stdin)) => Some(Self::Plain),
            Some((_, Code::File(path))) => {
                let is_installed = |name| is_among(name, ".bin bin lib libexec node_modules");
                (!path.split('/').any(is_installed)).then_some(Self::Script)
            }
            Some((_, Code::Module(_))) | None => None,
        }
    }
}
