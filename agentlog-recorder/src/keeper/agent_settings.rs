//! Keeps the settings that an agent accepts only from root. They take nothing from the caller.

use std::path::Path;
use std::{fs, io};

use agentlog_ledger::store::layout;

pub fn install(store: &Path) -> io::Result<()> {
    let program = std::env::current_exe()?.with_file_name("agentlog");
    for agent in agentlog_agents::ALL {
        let Some(settings) = agent.root_settings else { continue };
        let (file, text) = (agent.root_settings_file(store), format!("{:#}\n", settings(&program)));
        if fs::read(&file).is_ok_and(|installed| installed == text.as_bytes()) {
            continue;
        }
        let (folder, name) = (file.parent().unwrap_or(store), file.file_name().unwrap_or_default());
        layout::create_folder(folder, 0o755)?;
        layout::replace(folder, &name.to_string_lossy(), text.as_bytes(), layout::PUBLIC)?;
    }
    Ok(())
}
