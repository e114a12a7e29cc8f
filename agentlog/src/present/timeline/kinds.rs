//! The kinds of line, and the groups of them, that a person can name.

use agentlog_ledger::index::is_file_kind;
use serde_json::Value;

const GROUPS: &str = "file write process net dns tool finding";
const KINDS: &str = "accept adopt agent_exit chmod chown close command connect discarded \
    dns_answer dns_question exec exit fork grant header heartbeat host index inherited intake link \
    listen lost mkdir mknod notice open outcome policy privilege prompt reach recorder rename rmdir \
    script send server_name settings snapshot symlink tool_ask tool_call tool_decision tool_result \
    traffic transcript truncate unlink uring user version warning";

/// Whether a line is of the kind or group that `--kind` names.
pub fn is_of_kind(kind: &str, data: &Value, typed: &str) -> bool {
    let is_dns = kind.starts_with("dns_");
    match typed {
        "file" => is_file_kind(kind),
        "write" => is_file_kind(kind) && (data["access"] != "read" || data["created"] == true),
        "process" => matches!(kind, "adopt" | "fork" | "exec" | "exit"),
        "net" => is_dns || SOCKET_KINDS.contains(&kind),
        "dns" => is_dns,
        "tool" => kind.starts_with("tool_"),
        typed => typed == kind,
    }
}

const SOCKET_KINDS: [&str; 7] =
    ["connect", "send", "listen", "accept", "outcome", "traffic", "server_name"];

/// Forgives capitals, hyphens and the names of the views. A slip would silently choose nothing.
pub fn parse_kind(typed: &str) -> Result<String, String> {
    let kind = typed.trim().to_lowercase().replace('-', "_");
    let kind = match kind.as_str() {
        "processes" => "process",
        "network" | "connections" => "net",
        "lookups" => "dns",
        other => other,
    };
    let mut known = GROUPS.split(' ').chain(KINDS.split(' '));
    let found = known.find(|known| kind == *known || kind.strip_suffix('s') == Some(known));
    found.map(str::to_owned).ok_or_else(|| {
        format!(
            "name a group ({}) or a kind ({})",
            GROUPS.replace(' ', ", "),
            KINDS.replace(' ', ", ")
        )
    })
}
