//! Tells which installed agents would be recorded if they were started from this shell.

use agentlog_agents::start::launcher::is_always_on;

use super::{Check, Status};
use crate::launch::find_program;

pub fn coverage() -> impl Iterator<Item = Check> {
    agentlog_agents::ALL.iter().filter_map(|agent| {
        let installed = |name: &&'static str| Some((*name, find_program(name.as_ref()).ok()?));
        let (name, real) = agent.programs.iter().find_map(installed)?;
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders: Vec<_> = std::env::split_paths(&path).filter(|it| it.join(name).is_file()).collect();
        let real = real.display();
        let finding = match folders.iter().position(|folder| is_always_on(folder)) {
            Some(0) => (Status::Ok, format!("{real} is recorded whenever it is started by name")),
            Some(_) => (
                Status::Warning,
                format!("{real} is not recorded, as it comes first on PATH; run `agentlog enable` again"),
            ),
            None => (
                Status::Warning,
                format!("{real} is recorded only under `agentlog run`; run `agentlog enable`, and open a new shell"),
            ),
        };
        Some(Check::new(agent.name, finding))
    })
}
