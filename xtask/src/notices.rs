//! Gathers the licences of the crates that are linked into the programs, to ship beside them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::shell::{Run, files};
use crate::workspace::{self, cargo};

const HEADING: &str = "agentlog is under the MIT or the Apache-2.0 licence, as you choose: see \
    LICENSE-MIT and\nLICENSE-APACHE. It includes the following, and DuckDB's library, whose \
    licence is that of\nlibduckdb-sys.\n";

pub fn text() -> Result<String> {
    let linked = cargo("tree")
        .args(["--locked", "--package=agentlog", "--package=agentlog-ebpf"])
        .args(["--edges=normal,no-proc-macro", "--prefix=none", "--no-dedupe", "--format={p}"])
        .read()?;
    let linked: BTreeSet<_> = linked.lines().collect();

    // Most crates share one of a few texts.
    let mut users = BTreeMap::<String, Vec<String>>::new();
    for package in workspace::packages()? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        // The workspace's own crates are listed with their paths, and so do not match.
        if linked.contains(name.as_str()) {
            let mut texts = licence_files(&Path::new(field("manifest_path")).with_file_name(""))?;
            if texts.is_empty() {
                texts.push(format!("{}; see {}", field("license"), field("repository")));
            }
            for text in texts {
                users.entry(text).or_default().push(name.clone());
            }
        }
    }
    let mut notices = HEADING.to_owned();
    for (text, names) in users {
        write!(notices, "\n{}\n{}\n\n{text}\n", "=".repeat(80), names.join("\n"))?;
    }
    Ok(notices)
}

fn licence_files(folder: &Path) -> Result<Vec<String>> {
    let mut texts = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_uppercase();
        if ["LICEN", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start)) {
            for file in files(&entry.path())? {
                texts.push(String::from_utf8_lossy(&fs::read(file)?).trim_end().to_owned());
            }
        }
    }
    Ok(texts)
}
