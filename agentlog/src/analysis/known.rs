//! What agentlog knows beforehand, as JSON from which SQL makes its tables.

use agentlog_agents::sensitive::CLASSES;
use agentlog_agents::{ALL, Agent};
use serde_json::{Value, json};

pub fn table(name: &str) -> Option<String> {
    let rows: Value = match name {
        "agents" => ALL.iter().copied().map(agent).collect(),
        "sensitive_paths" => json!(*CLASSES),
        _ => return None,
    };
    Some(rows.to_string())
}

fn agent(Agent { name, reports, settings, .. }: &Agent) -> Value {
    let modes =
        settings.modes.iter().map(|(mode, rank)| json!({"name": mode, "rank": *rank as u8}));
    json!({
        "agent": name,
        "approvals": reports.approvals,
        "parallel_conversations": reports.parallel_conversations,
        "subagent_tools": reports.subagent_tools,
        "modes": Value::from_iter(modes),
    })
}
