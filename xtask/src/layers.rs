//! Checks the rules of the layout that the compiler cannot.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::shell::{Run, cargo, files, root};

/// A crate with one of these words in its name is a DuckDB, S3, TLS, terminal or template library.
const NOT_FOR_ROOT: &str = "duckdb libduckdb s3 aws object_store rustls openssl ring reqwest ureq \
    native-tls ratatui crossterm termion indicatif askama minijinja tera handlebars maud";
const KNOWN_AGENTS: &str = "agentlog-agents/src/known";
/// The folders there whose names are not a product's.
const NOT_AGENTS: [&str; 2] = ["generic", "acp"];

pub fn check() -> Result<()> {
    let mut faults = heavy_libraries()?;
    let mut agents = folders(&root().join(KNOWN_AGENTS))?;
    agents.retain(|name| !NOT_AGENTS.contains(&name.as_str()));
    for name in folders(root())? {
        let source = root().join(&name).join("src");
        // The probes are one program, whose dispatcher and handlers share their types.
        if source.is_dir() && name != "agentlog-ebpf" {
            let imports = imports(&source)?;
            let circle = Vec::from_iter(in_circles(&imports)).join(", ");
            faults.extend(
                (!circle.is_empty()).then(|| format!("{name}: a circle of imports: {circle}")),
            );
        }
        if source.is_dir() && name.starts_with("agentlog") {
            faults.extend(stray_names(&source, &agents)?);
        }
    }
    faults.extend(stray_names(&root().join("queries"), &agents)?);
    ensure!(faults.is_empty(), "{}", faults.join("\n"));
    Ok(())
}

fn heavy_libraries() -> Result<Vec<String>> {
    let mut tree = cargo("tree");
    tree.args(["--locked", "--package=agentlog-recorder", "--edges=normal", "--prefix=none"]);
    let tree = tree.read()?;
    let names: BTreeSet<_> = tree.lines().filter_map(|line| line.split(' ').next()).collect();
    let is_heavy = |name: &&str| {
        NOT_FOR_ROOT.split_whitespace().any(|it| format!("-{name}-").contains(&format!("-{it}-")))
    };
    let heavy = names.into_iter().filter(is_heavy);
    Ok(heavy
        .map(|name| format!("agentlog-recorder runs as root, and must not link {name}"))
        .collect())
}

/// The modules that each top-level module names. The files of one folder are one module.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn imports(source: &Path) -> Result<Imports> {
    let mut imports = Imports::new();
    for file in files(source)? {
        let path = file.strip_prefix(source)?.with_extension("");
        let mut modules = path.iter().filter_map(|part| part.to_str()).filter(|it| *it != "mod");
        let Some(module) = modules.next() else { continue };
        let to_root = "super::".repeat(1 + modules.count());
        let named = named_modules(&code(&file)?.replace(&to_root, "crate::"));
        imports
            .entry(module.into())
            .or_default()
            .extend(named.into_iter().filter(|it| it != module));
    }
    Ok(imports)
}

/// `a` in `crate::a::b`, and `a` and `c` in `crate::{a::{b, d}, c}`.
fn named_modules(code: &str) -> Vec<String> {
    let first_word = |text: &str| {
        text.trim_start().chars().take_while(|it| it.is_alphanumeric() || *it == '_').collect()
    };
    let mut named = Vec::new();
    for rest in code.split("crate::").skip(1) {
        named.push(first_word(rest));
        let mut depth = 0;
        for (at, character) in rest.char_indices() {
            depth += i32::from(character == '{') - i32::from(character == '}');
            match (depth, character) {
                (..=0, _) => break,
                (1, '{' | ',') => named.push(first_word(&rest[at + 1..])),
                _ => {}
            }
        }
    }
    named
}

fn in_circles(imports: &Imports) -> impl Iterator<Item = &str> {
    let reaches_itself = |start: &&String| {
        let (mut reached, mut waiting) = (BTreeSet::new(), vec![*start]);
        while let Some(module) = waiting.pop() {
            let next = imports.get(module).into_iter().flatten();
            waiting.extend(next.filter(|next| reached.insert(*next)));
        }
        reached.contains(start)
    };
    imports.keys().filter(reaches_itself).map(String::as_str)
}

/// Only an agent's own folder, and the list of agents beside it, may name it.
fn stray_names(folder: &Path, agents: &[String]) -> Result<Vec<String>> {
    let (known, mut faults) = (root().join(KNOWN_AGENTS), Vec::new());
    for file in files(folder)?.into_iter().filter(|file| *file != known.join("mod.rs")) {
        let code = code(&file)?.to_lowercase();
        // An example in a command's help may name one.
        let lines = || code.lines().filter(|line| !line.starts_with("  agentlog "));
        for agent in agents.iter().filter(|agent| !file.starts_with(known.join(agent))) {
            if let Some(line) = lines().find(|line| line.contains(agent)) {
                let file = file.strip_prefix(root())?.display();
                faults.push(format!("{file} names {agent} outside its folder: {}", line.trim()));
            }
        }
    }
    Ok(faults)
}

/// A Rust or SQL file without its comments and tests. Any other file has no code.
fn code(file: &Path) -> Result<String> {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let comment = match name.rsplit_once('.') {
        Some((stem, "rs")) if !stem.ends_with("tests") => "//",
        Some((_, "sql")) => "--",
        _ => return Ok(String::new()),
    };
    let text = fs::read_to_string(file)?;
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    Ok(Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with(comment))).join("\n"))
}

fn folders(parent: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(parent)?.collect::<Result<Vec<_>, _>>()?;
    let folders = entries.iter().filter(|entry| entry.path().is_dir());
    Ok(folders.map(|entry| entry.file_name().to_string_lossy().into()).collect())
}
