//! Writes an export so that a failure leaves no partial file.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat};
use tempfile::NamedTempFile;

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
    // The draft must replace what a link such as /dev/stdout points to, not the link.
    match fs::metadata(path) {
        Ok(status) if !status.is_file() => {
            let file = OpenOptions::new().write(true).open(path);
            buffered(&mut file.with_context(|| cannot_write(path))?, write)
        }
        Ok(_) => write_local(&path.canonicalize().with_context(|| cannot_write(path))?, write),
        Err(_) => write_local(path, write),
    }
}

/// Whether `path` is a folder, a whole bucket, or ends in a slash.
pub fn names_folder(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b"/")
        || path.is_dir()
        || matches!(bucket_location(path), Ok(Some(location)) if !location.contains('/'))
}

pub(super) fn write_local<T>(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), "{}: there is no folder {}", cannot_write(path), folder.display());
    let fill = |mut draft: &File| -> Result<T> {
        let result = buffered(&mut draft, write).with_context(|| cannot_write(path))?;
        draft.sync_all().with_context(|| cannot_write(path))?;
        Ok(result)
    };
    // A draft with no name is gone even after a kill. Not every file system has them.
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    let (result, draft) = match rustix::fs::open(folder, flags, Mode::RUSR | Mode::WUSR) {
        Ok(nameless) if Path::new("/proc/self/fd").is_dir() => {
            let nameless = File::from(nameless);
            let result = fill(&nameless)?;
            let own = format!("/proc/self/fd/{}", nameless.as_raw_fd());
            let link = |name: &Path| Ok(linkat(CWD, &own, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
            let named = tempfile::Builder::new().make_in(folder, link);
            (result, named.with_context(|| cannot_write(path))?.into_temp_path())
        }
        _ => {
            let named = NamedTempFile::new_in(folder).with_context(|| cannot_write(path))?;
            (fill(named.as_file())?, named.into_temp_path())
        }
    };
    draft.persist(path).with_context(|| cannot_write(path))?;
    Ok(result)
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
