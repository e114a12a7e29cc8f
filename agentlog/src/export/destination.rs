//! A place for many files, in a folder or in S3. Each file appears whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, Write};
use std::path::{Path, PathBuf};

use agentlog_ledger::store::{Place, layout};
use anyhow::{Context, Result, bail, ensure};

use super::output;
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

    /// As with [`Self::has`], another user's file is not there for root.
    pub fn get(&self, name: &str) -> Result<Option<Vec<u8>>> {
        match self {
            Self::Folder(_) if !self.has(name)? => Ok(None),
            Self::Folder(folder) => if_found(&folder.join(name), "read", |place| {
                let mut bytes = Vec::new();
                place.open_regular()?.read_to_end(&mut bytes).map(|_| bytes)
            }),
            Self::Bucket(bucket) => bucket.get(name),
        }
    }

    /// Root does not count a file that another user wrote, which could hold anything.
    pub fn has(&self, name: &str) -> Result<bool> {
        match self {
            Self::Folder(folder) => {
                let is_there = |place: &Place| {
                    Ok(place.status()?.is_some_and(|it| it.is_file()) && !place.is_anothers()?)
                };
                Ok(if_found(&folder.join(name), "look for", is_there)? == Some(true))
            }
            Self::Bucket(bucket) => bucket.has(name),
        }
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        match self {
            Self::Folder(folder) => if_found(&folder.join(name), "remove", Place::remove).map(drop),
            Self::Bucket(bucket) => bucket.remove(name),
        }
    }

    /// Creates or replaces a file.
    pub fn put<T>(&self, name: &str, write: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        match self {
            Self::Folder(folder) => {
                let path = folder.join(name);
                let place = Place::at(&path, Some(0o700))
                    .with_context(|| format!("cannot write in {}", folder.display()))?;
                output::replace(&place, write)
                    .with_context(|| format!("cannot write {}", path.display()))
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

fn if_found<T>(path: &Path, verb: &str, act: fn(&Place) -> io::Result<T>) -> Result<Option<T>> {
    layout::optional(Place::at(path, None).and_then(|place| act(&place)))
        .with_context(|| format!("cannot {verb} {}", path.display()))
}
