//! Tells every recording that an engine is about to start a process in a container.
//!
//! `agentlog enable docker` puts a script before the OCI runtime. The script runs
//! `agentlog-hook --runtime`, waits for it, and then becomes the runtime. A recording that asked
//! for the container adopts the script meanwhile. Nothing here says which recording that is, so
//! there is no tag to forge.

use std::fs;
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use agentlog_patterns::container::{RuntimeCall, is_id};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::client;
use crate::wiring::flag_values;

/// The hook program's option for this.
pub const OPTION: &str = "--runtime";
/// Holds an empty file for each engine that is enabled.
pub const ENABLED: &str = "/etc/agentlog/engines";
/// Each recording listens on a socket here.
pub const SOCKETS: &str = "/run/agentlog/containers";
/// The longest that recordings can hold up a container.
pub const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Serialize, Deserialize)]
pub struct Announcement {
    /// The pid of the script, which is the parent or the grandparent of the sender.
    pub script: u32,
    pub id: String,
    /// Docker's, by which a request may have named it.
    pub name: Option<String>,
    /// The ids that may be that of the exec, if this is one.
    pub exec: Option<Vec<String>>,
    /// It has a restart policy.
    pub may_restart: bool,
    /// How often the engine has started it again by itself since anyone last asked for it.
    pub restarts: u32,
}

pub fn is_enabled() -> bool {
    fs::read_dir(ENABLED).is_ok_and(|mut engines| engines.next().is_some())
}

/// Returns once each recording has hung up. A container has to start whatever goes wrong here.
pub fn announce(script: &str, arguments: &[String]) {
    let Ok(script) = script.parse() else { return };
    let Some(RuntimeCall { id, is_exec, pid_file }) = RuntimeCall::parse(arguments) else { return };
    let sockets = client::sockets_in(SOCKETS);
    if sockets.is_empty() {
        return;
    }
    let [settings, on_host] = docker_settings(id, arguments).unwrap_or_default();
    let ids = pid_file.split(['/', '.']).filter(|word| is_id(word) && *word != id);
    let announcement = Announcement {
        script,
        id: id.into(),
        name: settings["Name"].as_str().map(|name| name.trim_start_matches('/').into()),
        exec: is_exec.then(|| ids.map(String::from).collect()),
        may_restart: !matches!(on_host["RestartPolicy"]["Name"].as_str(), None | Some("" | "no")),
        restarts: settings["RestartCount"].as_u64().unwrap_or(0) as u32,
    };
    let Ok(message) = serde_json::to_vec(&announcement) else { return };
    let deadline = Instant::now() + PATIENCE;
    let told = sockets.iter().filter_map(|path| client::deliver(path, "", &message).ok());
    for mut stream in told.collect::<Vec<_>>() {
        let left = deadline.saturating_duration_since(Instant::now());
        let _: io::Result<_> =
            stream.set_read_timeout(Some(left)).and_then(|()| stream.read(&mut [0]));
    }
}

/// Docker's two files about a container are beside the `hosts` file that it mounts there.
fn docker_settings(id: &str, arguments: &[String]) -> Option<[Value; 2]> {
    let read = |path: &Path| serde_json::from_slice::<Value>(&fs::read(path).ok()?).ok();
    let (_, bundle) = flag_values(arguments, &["--bundle", "-b"]).pop()?;
    let bundle = read(&Path::new(bundle).join("config.json"))?;
    let mut sources = bundle["mounts"].as_array()?.iter().filter_map(|it| it["source"].as_str());
    let folder = sources.rfind(|source| source.ends_with("/hosts"))?;
    let folder = Path::new(folder).parent()?.with_file_name(id);
    Some([read(&folder.join("config.v2.json"))?, read(&folder.join("hostconfig.json"))?])
}
