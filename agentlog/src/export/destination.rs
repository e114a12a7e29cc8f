//! A place for many files, in a folder or in S3. Each file appears whole or not at all.

use std::fs::{self, DirBuilder, File};
use std::io::{self, BufWriter, ErrorKind, Seek, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::output::write_local;
use super::s3::Bucket;

pub enum Destination {
    Folder(PathBuf),
    Bucket(Box<Bucket>),
}

impl Destination {
    pub fn open(path: &Path) -> Result<Self> {
        if let Some(location) = bucket_location(path)? {
            return Ok(Self::Bucket(Bucket::open(location)?.into()));
        }
        ensure!(path != Path::new("-"), "this writes many files; name a folder with -o");
        let is_file = path.exists() && !path.is_dir();
        ensure!(!is_file, "{} is a file, and this writes many; name a folder", path.display());
        Ok(Self::Folder(path.into()))
    }

    pub fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Folder(folder) => if_found(&folder.join(name), "read", |path| fs::read(path)),
            Self::Bucket(bucket) => bucket.get(name),
        }
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        match self {
            Self::Folder(folder) => Ok(folder.join(name).is_file()),
            Self::Bucket(bucket) => bucket.has(name),
        }
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        match self {
            Self::Folder(folder) => {
                if_found(&folder.join(name), "remove", |path| fs::remove_file(path)).map(drop)
            }
            Self::Bucket(bucket) => bucket.remove(name),
        }
    }

    /// Creates or replaces a file.
    pub fn put<T>(&self, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        match self {
            Self::Folder(folder) => {
                let path = folder.join(name);
                // Like the files, as an export holds all that the ledger does.
                (DirBuilder::new().recursive(true).mode(0o700))
                    .create(path.parent().unwrap_or(folder))
                    .with_context(|| format!("cannot write in {}", folder.display()))?;
                write_local(&path, write)
            }
            Self::Bucket(bucket) => {
                let draft = tempfile::tempfile().context("cannot make a file; check TMPDIR")?;
                let mut draft = BufWriter::new(draft);
                let result = write(&mut draft)?;
                let mut draft: File = draft.into_inner()?;
                draft.rewind()?;
                bucket.put(name, &draft).map(|()| result)
            }
        }
    }
}

/// What follows `s3://`, or nothing for a local path.
pub fn bucket_location(path: &Path) -> Result<Option<&str>> {
    match path.to_str().and_then(|text| text.split_once("://")) {
        Some((scheme, rest)) if ["s3", "s3a"].contains(&&*scheme.to_lowercase()) => Ok(Some(rest)),
        Some((scheme, _)) if !scheme.contains('/') => bail!(
            "cannot write to {scheme}://; name a path or s3://BUCKET/PREFIX, with AWS_ENDPOINT_URL \
             set for another provider"
        ),
        _ => Ok(None),
    }
}

fn if_found<T>(path: &Path, verb: &str, act: fn(&Path) -> io::Result<T>) -> Result<Option<T>> {
    match act(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).with_context(|| format!("cannot {verb} {}", path.display())),
    }
}
