//! Writes an export so that a failure leaves no partial file.

use std::fs::{self, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tempfile::NamedTempFile;

/// Runs `write` on a private draft, which takes the name `path` only when it is whole.
/// `-` means stdout, and a pipe or a device is written in place.
pub fn write_file<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let buffered = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        let result = write(&mut out)?;
        out.flush()?;
        Ok(result)
    };
    if path == Path::new("-") {
        return buffered(&mut io::stdout().lock());
    }
    let cannot_write = || format!("cannot write {}", path.display());
    ensure!(!path.is_dir(), "{} is a folder; name a file in it", path.display());
    if fs::metadata(path).is_ok_and(|status| !status.is_file()) {
        return buffered(
            &mut OpenOptions::new().write(true).open(path).with_context(cannot_write)?,
        );
    }
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut draft = NamedTempFile::new_in(folder).with_context(cannot_write)?;
    let result = buffered(&mut draft)?;
    draft.as_file().sync_all().with_context(cannot_write)?;
    draft.persist(path).with_context(cannot_write)?;
    Ok(result)
}
