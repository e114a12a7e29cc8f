//! Writes an export so that a failure leaves no partial file.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use agentlog_ledger::store::{Place, layout};
use anyhow::{Context, Result, bail, ensure};

use super::destination::{Destination, bucket_location};

/// Runs `write` on a private draft, which takes the name `path` only when it is whole.
/// `-` means stdout, `s3://` an object, and a pipe or a device is written in place.
pub fn write_file<T>(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    if path == Path::new("-") {
        return buffered(&mut io::stdout().lock(), write);
    }
    ensure!(!names_folder(path), "{} is a folder; name a file in it", path.display());
    if bucket_location(path)?.is_some() {
        let url = path.to_string_lossy();
        let (folder, name) = url.rsplit_once('/').unwrap_or_default();
        return Destination::open(Path::new(folder))?.put(name, write);
    }
    let place = match Place::of_output(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let folder = path.parent().unwrap_or(path);
            bail!("{}: there is no folder {}", cannot_write(path), folder.display())
        }
        place => place.with_context(|| cannot_write(path))?,
    };
    match place.open_in_place().with_context(|| cannot_write(path))? {
        Some(mut stream) => buffered(&mut stream, write),
        None => replace(&place, write).with_context(|| cannot_write(path)),
    }
}

/// Whether `path` is a folder, a whole bucket, or ends in a slash.
pub fn names_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
        || path.is_dir()
        || matches!(bucket_location(path), Ok(Some(location)) if !location.contains('/'))
}

/// The file is private, as an export holds all that the ledger does.
pub(super) fn replace<T>(
    place: &Place,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    place.replace(layout::PRIVATE, |mut draft| buffered(&mut draft, write))
}

fn buffered<T>(out: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let result = write(&mut out)?;
    out.flush()?;
    Ok(result)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
