//! Edits Docker's `daemon.json`, and puts it back as it was.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use agentlog_ledger::text::from_edited;
use agentlog_patterns::container::short_id;
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::change::{Change, read};

pub const PATH: &str = "/etc/docker/daemon.json";
/// The file as it was before `enable`.
pub const ORIGINAL: &str = "/etc/agentlog/runtimes/daemon.json.original";
pub const RUNTIME: &str = "agentlog";
const PATIENCE: Duration = Duration::from_secs(15);

fn load(path: &str) -> Result<Value> {
    let text = from_edited(&read(path.as_ref())?.unwrap_or_default());
    let text = if text.trim().is_empty() { "{}" } else { &text };
    let settings: Value =
        serde_json::from_str(text).with_context(|| format!("{path} is not valid JSON"))?;
    ensure!(settings.is_object(), "{path} is not a JSON object");
    Ok(settings)
}

/// Today's settings, without what `enable` did to them.
pub fn original() -> Result<Value> {
    let (mut settings, before) = (load(PATH)?, load(ORIGINAL)?);
    let fields = settings.as_object_mut().context("the settings are no object")?;
    if fields.get("default-runtime").is_some_and(|name| name == RUNTIME) {
        match before.get("default-runtime") {
            Some(name) => fields.insert("default-runtime".into(), name.clone()),
            None => fields.shift_remove("default-runtime"),
        };
    }
    if let Some(runtimes) = fields.get_mut("runtimes").and_then(Value::as_object_mut)
        && runtimes.shift_remove(RUNTIME).is_some()
        && runtimes.is_empty()
        && before.get("runtimes").is_none()
    {
        fields.shift_remove("runtimes");
    }
    Ok(settings)
}

/// What it takes for the file to hold `settings`.
pub fn changed(settings: &Value) -> Result<Vec<Change>> {
    let now = load(PATH)?;
    if now == *settings {
        return Ok(Vec::new());
    }
    let is_first_time = now["runtimes"].get(RUNTIME).is_none();
    let copy = read(PATH.as_ref())?.filter(|_| is_first_time);
    let copy = copy.map(|content| Change::Copy { path: ORIGINAL.into(), content });
    let ours =
        json!({"default-runtime": RUNTIME, "runtimes": {RUNTIME: settings["runtimes"][RUNTIME]}});
    Ok(copy.into_iter().chain([write(settings, Some(ours.to_string()))]).collect())
}

/// What undoes `enable`. Unless the file was edited since, it gets its very bytes back.
pub fn restored(keeps_runtime: bool) -> Result<Option<Change>> {
    let (now, mut wanted) = (load(PATH)?, original()?);
    if keeps_runtime && let Some(ours) = now["runtimes"].get(RUNTIME) {
        wanted["runtimes"][RUNTIME] = ours.clone();
    }
    Ok(match read(ORIGINAL.as_ref())? {
        _ if wanted == now => None,
        _ if wanted != load(ORIGINAL)? => Some(write(&wanted, None)),
        Some(content) => Some(Change::Write { path: PATH.into(), content, adds: None }),
        None => Some(Change::Remove(PATH.into())),
    })
}

fn write(settings: &Value, adds: Option<String>) -> Change {
    Change::Write { path: PATH.into(), content: format!("{settings:#}\n").into(), adds }
}

/// A container keeps the name of the runtime that it was made with, and cannot start without it.
pub fn containers_with_our_runtime() -> Result<Vec<String>> {
    let settings = load(PATH)?;
    let root = Path::new(settings["data-root"].as_str().unwrap_or("/var/lib/docker"));
    let user = |entry: fs::DirEntry| {
        let own: Value =
            serde_json::from_slice(&fs::read(entry.path().join("hostconfig.json")).ok()?).ok()?;
        (own["Runtime"] == RUNTIME)
            .then(|| short_id(&entry.file_name().to_string_lossy()).to_owned())
    };
    Ok(fs::read_dir(root.join("containers"))
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(user)
        .collect())
}

/// A reload leaves alone what the file does not mention, so on the way back the runtime is named.
pub fn handing_back() -> Result<Option<(Change, String)>> {
    let (mut settings, before) = (load(PATH)?, original()?);
    if settings["default-runtime"] != RUNTIME || running_docker()?.is_none() {
        return Ok(None);
    }
    let runtime = before["default-runtime"].as_str().unwrap_or("runc");
    settings["default-runtime"] = runtime.into();
    Ok(Some((write(&settings, None), runtime.into())))
}

/// Has a running Docker read its settings again, which disturbs no container, and waits until it
/// uses `runtime`. Returns whether one is running.
pub fn reload(runtime: &str) -> Result<bool> {
    let Some(docker) = running_docker()? else { return Ok(false) };
    kill_process(docker, Signal::HUP).context("cannot signal Docker")?;
    let deadline = Instant::now() + PATIENCE;
    while default_runtime().is_none_or(|now| now != runtime) {
        ensure!(
            Instant::now() < deadline,
            "Docker did not change to the runtime {runtime}; see its log, restart it, and run this again"
        );
        std::thread::sleep(Duration::from_millis(50));
    }
    Ok(true)
}

fn running_docker() -> Result<Option<Pid>> {
    let pid_file = load(PATH)?["pidfile"].as_str().unwrap_or("/var/run/docker.pid").to_owned();
    let pid = fs::read_to_string(pid_file).ok().and_then(|text| text.trim().parse().ok());
    let is_docker =
        |pid: &i32| fs::read(format!("/proc/{pid}/comm")).is_ok_and(|it| it == b"dockerd\n");
    Ok(pid.filter(is_docker).and_then(Pid::from_raw))
}

fn default_runtime() -> Option<String> {
    let client = reqwest::blocking::Client::builder().unix_socket("/var/run/docker.sock");
    let answer = client.timeout(PATIENCE).build().ok()?.get("http://docker/info").send().ok()?;
    let info: Value = serde_json::from_reader(answer).ok()?;
    Some(info["DefaultRuntime"].as_str()?.into())
}
