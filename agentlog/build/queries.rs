//! Lists every SQL file as `(path below queries/, text)`, so that adding a query is adding a file.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use crate::Result;

pub fn embed(root: &Path, out: &Path) -> Result {
    println!("cargo::rerun-if-changed={}", root.display());
    let mut files = Vec::new();
    collect(root, &mut files)?;
    files.sort();
    let mut list = String::from("&[\n");
    for file in files {
        let name = file.strip_prefix(root)?;
        writeln!(list, "({name:?}, include_str!({file:?})),")?;
    }
    Ok(fs::write(out.join("queries.rs"), list + "]")?)
}

fn collect(directory: &Path, files: &mut Vec<PathBuf>) -> Result {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            collect(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "sql") {
            files.push(path);
        }
    }
    Ok(())
}
