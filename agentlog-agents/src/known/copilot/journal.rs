//! Takes decisions from the journal that Copilot keeps of each conversation, as no hook has them.
//!
//! This runs in the hook, with the agent's own rights. Copilot notes the hook at the end of a turn
//! in the journal, which tells what has been sent. It writes that out while the hook runs.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::{Value, json};

use super::rules::FOLDER_VARIABLE;

const MAX_WAIT: Duration = Duration::from_secs(2);

/// Adds `journal` to the message that ends a turn, and `allow_all` to the one that starts a run.
pub fn add_to(message: &[u8]) -> Option<Vec<u8>> {
    let mut message: Value = serde_json::from_slice(message).ok().filter(Value::is_object)?;
    if message["source"].is_string() {
        let value = env::var("COPILOT_ALLOW_ALL").ok()?.trim().to_lowercase();
        message["allow_all"] = ["true", "1", "yes", "on", "y"].contains(&&*value).into();
    } else if message["stopReason"].is_string() || message["reason"].is_string() {
        let (path, time) = (path(&message)?, message["timestamp"].as_i64()?);
        let mut events = read(&path)?;
        let is_due = message["stopReason"].is_string();
        let deadline = Instant::now() + MAX_WAIT;
        while is_due
            && !events.iter().any(|it| stop_time(it) >= Some(time))
            && Instant::now() < deadline
        {
            thread::sleep(MAX_WAIT / 50);
            events = read(&path)?;
        }
        message["journal"] = unsent(events.into_iter(), time).into();
    } else {
        return None;
    }
    serde_json::to_vec(&message).ok()
}

fn read(path: &Path) -> Option<Vec<Value>> {
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    let lines = BufReader::new(file).split(b'\n').map_while(Result::ok);
    Some(lines.filter_map(|line| serde_json::from_slice(&line).ok()).collect())
}

/// When a turn ended, if this notes the hook that tells of it.
fn stop_time(event: &Value) -> Option<i64> {
    let is_stop = event["type"] == "hook.start" && event["data"]["hookType"] == "agentStop";
    event["data"]["input"]["timestamp"].as_i64().filter(|_| is_stop)
}

fn path(message: &Value) -> Option<PathBuf> {
    if let Some(path) = message["transcriptPath"].as_str() {
        return Some(path.into());
    }
    let usual = || Some(env::home_dir()?.join(".copilot"));
    let folder = env::var_os(FOLDER_VARIABLE).map(PathBuf::from).or_else(usual)?;
    Some(folder.join("session-state").join(message["sessionId"].as_str()?).join("events.jsonl"))
}

/// The calls that ended and the modes that began since the last turn ended, up to this hook.
fn unsent(events: impl Iterator<Item = Value>, hook_time: i64) -> Vec<Value> {
    let mut open: HashMap<String, Value> = HashMap::new();
    let mut entries = Vec::new();
    for event in events {
        let (data, time) = (&event["data"], &event["timestamp"]);
        let id = data["toolCallId"].as_str().or(data["permissionRequest"]["toolCallId"].as_str());
        let id = id.unwrap_or_default();
        match (event["type"].as_str().unwrap_or_default(), open.get_mut(id)) {
            _ if stop_time(&event) >= Some(hook_time) => break,
            _ if stop_time(&event).is_some() => entries.clear(),
            ("session.resume", _) => entries.clear(),
            ("session.permissions_changed", _) => entries
                .push(json!({"time": time, "before": data["previousMode"], "mode": data["mode"]})),
            ("tool.execution_start", _) => {
                let call =
                    json!({"time": time, "tool": data["toolName"], "input": data["arguments"]});
                open.insert(id.to_owned(), call);
            }
            ("permission.requested", Some(call)) => call["asked"] = time.clone(),
            ("permission.completed", Some(call)) => {
                let (kind, source) = (&data["result"]["kind"], &data["decisionSource"]);
                call["answer"] = json!({"time": time, "kind": kind, "source": source});
            }
            ("tool.execution_complete", Some(call)) => {
                (call["ended"], call["error"]) = (time.clone(), data["error"].clone());
                entries.extend(open.remove(id));
            }
            _ => {}
        }
    }
    // Calls have no ids in hooks, so like ones are paired in the order that they began.
    entries.sort_by(|a, b| a["time"].as_str().cmp(&b["time"].as_str()));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_call_is_sent_once_by_the_first_hook_after_its_end() {
        let event = |kind: &str, data| json!({"type": kind, "data": data});
        let start = |id| event("tool.execution_start", json!({"toolCallId": id, "toolName": id}));
        let end = |id| event("tool.execution_complete", json!({"toolCallId": id}));
        let stop = |time| {
            event("hook.start", json!({"hookType": "agentStop", "input": {"timestamp": time}}))
        };
        let journal = [start("long"), start("a"), end("a"), stop(1), end("long"), stop(2)];
        let sent = |time| -> Value {
            unsent(journal.iter().cloned(), time).iter().map(|it| it["tool"].clone()).collect()
        };
        assert_eq!([sent(1), sent(2), sent(3)], [json!(["a"]), json!(["long"]), json!([])]);
    }
}
