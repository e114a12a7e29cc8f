//! `agentlog hook AGENT` as a small program, since an agent starts it several times for each call.
//!
//! It must not name the `agentlog` library, or it would load DuckDB.

fn main() {
    let agent = std::env::args_os().nth(1);
    agentlog_agents::client::forward_hook(agent.as_deref().and_then(|name| name.to_str()));
}
