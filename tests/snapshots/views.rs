//! The rows of every named query and documented view that `query --list` gives.

use super::pin;
use super::store::GoldenStore;

/// The entries of `query --list` whose type is `query` or `view`.
pub fn listed(store: &GoldenStore, kind: &str) -> Vec<Listed> {
    let entries = store.rows("query --list").into_iter().filter(|entry| entry["type"] == kind);
    entries.map(|entry| serde_json::from_value(entry).unwrap()).collect()
}

#[derive(serde::Deserialize)]
pub struct Listed {
    pub name: String,
    pub parameters: Vec<String>,
}

impl Listed {
    /// The arguments that run this named query over all the golden sessions.
    pub fn command(&self) -> String {
        let values = self.parameters.iter().map(|parameter| match parameter.as_str() {
            "path" => " 'path=~/.aws'",
            "host" => " host=drop.example",
            // A query that needs any other says so, in its snapshot.
            _ => "",
        });
        format!("query --all {}{}", self.name, values.collect::<String>())
    }
}

#[test]
fn named_queries() {
    let store = GoldenStore::new();
    for query in listed(&store, "query") {
        let table = store.transcript(&query.command(), 40);
        let json = store.transcript(&format!("{} --format json", query.command()), 4);
        pin("queries", &query.name, &(table + &json));
    }
}

#[test]
fn documented_views() {
    let store = GoldenStore::new();
    for Listed { name, .. } in listed(&store, "view") {
        let limit = match name.as_str() {
            "events" | "files" | "execs" | "processes" | "claims" => 15,
            _ => 100,
        };
        let command = format!("query --all --format csv 'FROM {name} ORDER BY ALL'");
        pin("views", &name, &store.transcript(&command, limit));
    }
}
