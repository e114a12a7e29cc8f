//! What each read command prints for the golden sessions.

use super::pin;
use super::store::GoldenStore;

/// No limit on the lines that are kept. A limit of 0 keeps only their hash.
const WHOLE: usize = usize::MAX;

/// Pins these command lines in one file, each with at most so many lines of its output.
fn pin_commands(name: &str, commands: &[(&str, usize)]) {
    let store = GoldenStore::new();
    let transcripts = commands.iter().map(|(command, limit)| store.transcript(command, *limit));
    pin("commands", name, &transcripts.collect::<String>());
}

#[test]
fn show() {
    pin_commands(
        "show",
        &[
            ("show incident", WHOLE),
            ("show incident --format json", 0),
            ("show recorded", WHOLE),
            ("show recorded --format json", WHOLE),
            ("show recorded --format csv", WHOLE),
            ("show ./bundles/redacted.tar", WHOLE),
            ("show ./ledgers/changed-body", WHOLE),
        ],
    );
}

#[test]
fn calls() {
    pin_commands(
        "calls",
        &[
            ("calls incident", WHOLE),
            ("calls incident 4", WHOLE),
            ("calls incident --format json", 4),
            ("calls incident --format csv", 4),
            ("calls ./bundles/redacted.tar", WHOLE),
        ],
    );
}

#[test]
fn findings() {
    pin_commands(
        "findings",
        &[
            ("findings incident --fail-on high", WHOLE),
            ("findings recorded --format json", WHOLE),
            ("findings recorded --format csv", WHOLE),
            ("findings ./ledgers/complete", WHOLE),
            ("findings --list", WHOLE),
            ("findings --list --format json", 4),
            ("findings --list --format csv", 4),
        ],
    );
}

#[test]
fn why() {
    pin_commands(
        "why",
        &[
            ("why incident '~/.bashrc'", WHOLE),
            ("why incident drop.example --limit 2", WHOLE),
            ("why recorded '~/.aws/cred*' --format json", WHOLE),
            ("why recorded 12 --format csv", WHOLE),
        ],
    );
}

#[test]
fn tree() {
    pin_commands(
        "tree",
        &[
            ("tree incident", WHOLE),
            ("tree recorded --expand", WHOLE),
            ("tree recorded --format json", 8),
            ("tree recorded --format csv", 8),
        ],
    );
}

#[test]
fn grants() {
    pin_commands(
        "grants",
        &[
            ("grants incident", WHOLE),
            ("grants incident --at 100", WHOLE),
            ("grants recorded --format json", WHOLE),
            ("grants recorded --format csv", WHOLE),
        ],
    );
}

#[test]
fn timeline() {
    pin_commands(
        "timeline",
        &[
            ("timeline ./ledgers/complete", WHOLE),
            ("timeline ./ledgers/complete --format json", WHOLE),
            ("timeline ./ledgers/complete --format csv", WHOLE),
            ("timeline incident", 40),
            ("timeline incident --kind net,dns,tool", 100),
            ("timeline incident --tool-call 6 --kind exec,write,finding", WHOLE),
            ("timeline incident --path '~/.ssh' --path .env --path '/home/*/notes'", WHOLE),
            ("timeline incident --host drop.example --process curl", WHOLE),
            ("timeline incident --notable", WHOLE),
            ("tail ./ledgers/complete", WHOLE),
        ],
    );
}

#[test]
fn diff() {
    pin_commands(
        "diff",
        &[
            ("diff incident", WHOLE),
            ("diff incident --tool-call 4", WHOLE),
            ("diff incident --format table", WHOLE),
            ("diff incident --format json", WHOLE),
            ("diff incident --format csv", WHOLE),
            ("diff incident --print price.sh --start", WHOLE),
            ("diff recorded", WHOLE),
            ("diff recorded --print fix.sh", WHOLE),
        ],
    );
}

#[test]
fn sessions() {
    pin_commands(
        "sessions",
        &[
            ("sessions", WHOLE),
            ("sessions --format json", WHOLE),
            // The help leaves this flag out, and it is still accepted.
            ("sessions --format csv --unverified", WHOLE),
        ],
    );
}

#[test]
fn verify() {
    pin_commands(
        "verify",
        &[
            ("verify ./incident", WHOLE),
            ("verify ./incident --format json", WHOLE),
            ("verify ./recorded --format csv", WHOLE),
            ("verify ./ledgers/complete --anchor anchors/all.txt", WHOLE),
            ("verify ./ledgers/complete --key other.pub", WHOLE),
            ("verify ./ledgers/interrupted", WHOLE),
            ("verify ./ledgers/cut-before-head", WHOLE),
            ("verify ./ledgers/changed-body", WHOLE),
            ("verify ./ledgers/changed-body --format json", WHOLE),
            ("verify ./bundles/redacted.tar", WHOLE),
            ("verify --all", WHOLE),
        ],
    );
}

#[test]
fn policy() {
    pin_commands(
        "policy",
        &[
            ("policy check incident.toml incident", WHOLE),
            ("policy check incident.toml recorded --format json", WHOLE),
            ("policy check incident.toml recorded --format csv", WHOLE),
            ("policy suggest incident", WHOLE),
            ("policy suggest recorded", WHOLE),
        ],
    );
}

#[test]
fn export() {
    pin_commands(
        "export",
        &[
            ("export ./ledgers/complete --format jsonl", WHOLE),
            ("export ./ledgers/complete --format csv", WHOLE),
            ("export ./ledgers/complete --format ocsf", WHOLE),
            ("export ./ledgers/complete --format timesketch", WHOLE),
            ("export incident --format jsonl", 0),
            // The help leaves these two flags out, and they are still accepted.
            ("export -s incident --format csv --kind finding", 3),
            ("export --session incident --format timesketch", 0),
            ("export incident --format ocsf", 0),
            ("export incident --format ocsf --tool-call 6 --kind net,dns,tool,finding", 8),
            ("export incident --format asciicast", WHOLE),
        ],
    );
}

#[test]
fn query() {
    pin_commands(
        "query",
        &[
            ("query --list", WHOLE),
            ("query --list --format json", 4),
            ("query --list --format csv", 4),
            ("query -s incident egress --format csv", WHOLE),
            ("query -s incident folded home", WHOLE),
        ],
    );
}
