//! Tells which installed agents would be recorded if they were started from this shell, and which
//! engines' containers.

use agentlog_agents::start::launcher::is_always_on;

use super::{Check, Status};
use crate::enable::engines::Engine;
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

pub fn engines() -> impl Iterator<Item = Check> {
    let is_there = |it: &Engine| it.is_enabled() || find_program(it.name().as_ref()).is_ok();
    [Engine::Docker, Engine::Podman].into_iter().filter(is_there).map(|engine| {
        let (name, unseen) = (
            engine.name(),
            match engine {
                Engine::Docker => "a session's containers are not recorded",
                Engine::Podman => "containers that are started through its socket are not recorded",
            },
        );
        let finding = match engine.is_enabled() {
            true => (Status::Ok, "a session's containers are recorded with it".into()),
            false => (Status::Warning, format!("{unseen}; run `sudo agentlog enable {name}`")),
        };
        Check::new(name, finding)
    })
}
