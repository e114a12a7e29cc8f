//! Recognises the code that a package runs while it is being installed or built.

use std::collections::BTreeMap;

use super::{Code, CommandLine};
use crate::path::file_name;

/// Such as `postinstall of tinypad`, for a run of the program at `path`.
pub fn install_script(
    line: &CommandLine,
    path: &str,
    cwd: &str,
    environment: &BTreeMap<String, String>,
) -> Option<String> {
    let variable = |name| environment.get(name).map(String::as_str);
    let folder = file_name(cwd);
    // npm tells a script its package through the environment.
    if let Some(event @ ("preinstall" | "install" | "postinstall")) =
        variable("npm_lifecycle_event")
    {
        return Some(format!("{event} of {}", variable("npm_package_name").unwrap_or(folder)));
    }
    if path.contains("/build/") && file_name(path).replace('_', "-").starts_with("build-script-") {
        return Some(format!("build script of {folder}"));
    }
    let is_backend = match line.interpreted?.1 {
        Code::File(script) => script.ends_with("/_in_process.py"),
        Code::Inline(code) => code.contains("<pip-setuptools-caller>"),
        Code::Module(_) | Code::Stdin => false,
    };
    is_backend.then(|| format!("build backend of {folder}"))
}
