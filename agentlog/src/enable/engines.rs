//! Puts a script before a container engine's OCI runtime, and takes it away again.
//!
//! The script needs nothing of agentlog's, so containers start after agentlog is broken or removed.

use std::path::{Path, PathBuf};

use agentlog_agents::containers::{ENABLED, OPTION, PATIENCE};
use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use serde_json::{Value, json};

use super::change::{Change, Journal, read};
use super::docker_settings;
use crate::launch::find_program;

const SCRIPTS: &str = "/etc/agentlog/runtimes";
/// It is first on the `PATH` of every systemd service.
const SHADOW: &str = "/usr/local/sbin/runc";
const PODMAN_SETTINGS: &str = "/etc/containers/containers.conf.d/agentlog.conf";
const MARK: &str = "# Made by `agentlog enable`.";
const SYSTEM_FOLDERS: [&str; 5] = ["/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Engine {
    Docker,
    Podman,
}

/// What to do, and what to tell the user afterwards.
#[derive(Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// After how many changes Docker has to read its settings again, and the runtime that it then uses.
    pub reload: Option<(usize, String)>,
}

impl Engine {
    pub fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
        }
    }

    fn marker(self) -> PathBuf {
        Path::new(ENABLED).join(self.name())
    }

    /// Both engines share folders, so they share this.
    pub fn journal() -> Result<Journal> {
        Journal::open(Path::new(SCRIPTS).join("enabled.json"))
    }

    pub fn is_enabled(self) -> bool {
        self.marker().exists()
    }

    /// `hook` is the path of `agentlog-hook`.
    pub fn to_enable(self, hook: &Path) -> Result<Plan> {
        let mut plan = Plan::default();
        match self {
            Self::Docker => plan.wrap_docker(hook)?,
            Self::Podman => plan.wrap_podman(hook)?,
        }
        plan.write(self.marker(), Vec::new(), None)?;
        Ok(plan)
    }

    pub fn to_disable(self) -> Result<Plan> {
        let mut plan = Plan::default();
        let mut files = vec![self.marker()];
        match self {
            Self::Docker => {
                files.extend(is_ours(SHADOW.as_ref()).then(|| SHADOW.into()));
                let users = docker_settings::containers_with_our_runtime()?;
                if let Some((change, runtime)) = docker_settings::handing_back()? {
                    plan.changes.push(change);
                    plan.reload = Some((1, runtime));
                }
                plan.changes.extend(docker_settings::restored(!users.is_empty())?);
                if users.is_empty() {
                    files.extend([script_path("docker"), docker_settings::ORIGINAL.into()]);
                } else {
                    plan.notes.push(format!(
                        "The runtime `agentlog` stays defined, as these containers could not start \
                         without it: {}. Run this again once they are removed.",
                        users.join(", ")
                    ));
                }
            }
            Self::Podman => {
                files.extend([PODMAN_SETTINGS.into(), script_path("crun"), script_path("runc")])
            }
        }
        plan.changes.extend(files.into_iter().filter(|path| path.exists()).map(Change::Remove));
        Ok(plan)
    }
}

impl Plan {
    /// Under systemd the script takes the name `runc`. That needs no reload, covers containers that
    /// exist already, and leaves no trace in them. Elsewhere it has to be a runtime of its own.
    fn wrap_docker(&mut self, hook: &Path) -> Result<()> {
        let mut settings = docker_settings::original()?;
        let chosen = settings["default-runtime"].as_str().unwrap_or("runc");
        let runtime = &settings["runtimes"][chosen];
        let real = real_runtime(runtime["path"].as_str().unwrap_or(chosen)).with_context(|| {
            format!("cannot find Docker's runtime, {chosen}; is Docker installed?")
        })?;
        let is_shadowed = runtime.is_null()
            && real.parent().is_some_and(|it| SYSTEM_FOLDERS.map(Path::new).contains(&it))
            && (is_ours(SHADOW.as_ref()) || !Path::new(SHADOW).exists())
            && super::system::has_unit("docker.service");
        if is_shadowed {
            return self.script(SHADOW.into(), hook, &real);
        }
        let mut ours = json!({"path": script_path("docker")});
        if let Some(arguments) = runtime.get("runtimeArgs") {
            ours["runtimeArgs"] = arguments.clone();
        }
        ensure!(
            matches!(settings["runtimes"], Value::Null | Value::Object(_)),
            "`runtimes` in {} is not an object",
            docker_settings::PATH
        );
        settings["runtimes"][docker_settings::RUNTIME] = ours;
        settings["default-runtime"] = docker_settings::RUNTIME.into();
        self.script(script_path("docker"), hook, &real)?;
        self.changes.extend(docker_settings::changed(&settings)?);
        self.reload = Some((self.changes.len(), docker_settings::RUNTIME.into()));
        self.notes.push("A container that exists already is covered once it is made again.".into());
        Ok(())
    }

    /// The runtimes keep their names, so containers that exist already are covered.
    fn wrap_podman(&mut self, hook: &Path) -> Result<()> {
        let installed = |name| Some((name, real_runtime(name)?));
        let runtimes: Vec<_> = ["crun", "runc"].into_iter().filter_map(installed).collect();
        ensure!(!runtimes.is_empty(), "cannot find crun or runc; is Podman installed?");
        let mut settings = format!("{MARK}\n[engine.runtimes]\n");
        for (name, real) in runtimes {
            self.script(script_path(name), hook, &real)?;
            settings += &format!("{name} = {}\n", json!([script_path(name), real]));
        }
        self.write(PODMAN_SETTINGS.into(), settings.clone().into(), Some(settings))
    }

    fn script(&mut self, path: PathBuf, hook: &Path, real: &Path) -> Result<()> {
        let quote = |path: &Path| shell_words::quote(&path.to_string_lossy()).into_owned();
        let (hook, real, seconds) = (quote(hook), quote(real), PATIENCE.as_secs() + 2);
        let text = format!(
            "#!/bin/sh\n{MARK} A session that asked for this container starts to record it here.\n\
             case \" $* \" in *\" --pid-file \"*)\n    \
             timeout --signal=KILL {seconds} {hook} {OPTION} $$ \"$@\" </dev/null >/dev/null 2>&1\n\
             esac\nexec {real} \"$@\"\n"
        );
        if read(&path)?.as_deref() != Some(text.as_bytes()) {
            self.changes.push(Change::Script { path, text });
        }
        Ok(())
    }

    fn write(&mut self, path: PathBuf, content: Vec<u8>, adds: Option<String>) -> Result<()> {
        if read(&path)?.as_ref() != Some(&content) {
            self.changes.push(Change::Write {
                path,
                content,
                adds: Some(adds.unwrap_or_default()),
            });
        }
        Ok(())
    }
}

fn script_path(name: &str) -> PathBuf {
    Path::new(SCRIPTS).join(name)
}

fn is_ours(path: &Path) -> bool {
    std::fs::read_to_string(path).is_ok_and(|text| text.contains(MARK))
}

fn real_runtime(name: &str) -> Option<PathBuf> {
    let on_path = find_program(name.as_ref()).ok().filter(|path| path.is_absolute());
    let usual = SYSTEM_FOLDERS.iter().map(|folder| Path::new(folder).join(name));
    on_path.into_iter().chain(usual).find(|path| path.is_file() && !is_ours(path))
}
