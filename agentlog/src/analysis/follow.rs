//! Follows data from each origin along `flows`, and fills `arrivals` with the sinks that it reaches.
//!
//! A program that has read something could pass it on by any edge, and if all of those were
//! followed, everything would soon seem to hold everything. So each origin says how it may travel.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap, HashSet};

use agentlog_patterns::path::file_name;
use anyhow::Result;
use duckdb::params;
use serde::Deserialize;

use super::Database;

/// The edges that lead to a sink.
const SINKS: [&str; 4] = ["send", "ask", "push", "execute"];
/// A session chooses its own graph, so the work for one origin is bounded.
const MOST_STEPS: usize = 200_000;

#[derive(Deserialize)]
struct Edge {
    session: String,
    source: String,
    target: String,
    via: String,
    /// Data can pass between these two lines.
    seq: u64,
    until: u64,
    /// Its program wrote many files, so what it read need not be in this one.
    one_of_many: bool,
}

#[derive(Deserialize)]
struct Origin {
    session: String,
    origin: u64,
    node: String,
    seq: u64,
    /// The kinds of edge that it follows.
    follows: Vec<String>,
    /// The file that it was in, if it was in one. It then goes into no other of many files.
    file: Option<String>,
}

/// One place that the data has come to.
struct Step<'a> {
    edge: Option<&'a Edge>,
    previous: usize,
    file: Option<&'a str>,
    /// It was only in a parent's memory, from where it may have gone into a child's arguments.
    inherited: bool,
}

struct Graph<'a> {
    edges: &'a [Edge],
    /// By session, source and kind. A server has an origin for each connection, and as many edges
    /// of a kind that those do not follow.
    places: HashMap<[&'a str; 3], Vec<usize>>,
}

impl<'a> Graph<'a> {
    fn of(edges: &'a [Edge]) -> Self {
        let mut places = HashMap::<_, Vec<_>>::new();
        for (at, Edge { session, source, via, .. }) in edges.iter().enumerate() {
            places.entry([&**session, source, via]).or_default().push(at);
        }
        Self { edges, places }
    }

    /// The edges that an origin's data can take from a node, in their order.
    fn leaving(&self, node: &'a str, origin: &'a Origin) -> impl Iterator<Item = &'a Edge> {
        let of_kind = |via: &'a String| self.places.get(&[&*origin.session, node, via]);
        let mut places: Vec<_> = origin.follows.iter().filter_map(of_kind).flatten().collect();
        places.sort();
        places.into_iter().map(|at| &self.edges[*at])
    }
}

pub fn fill(database: &Database) -> Result<()> {
    let origins: Vec<Origin> = database.all(sql!("answer/origins"), ())?;
    if origins.is_empty() {
        return Ok(());
    }
    let edges: Vec<Edge> = database.all(sql!("answer/edges"), ())?;
    let graph = Graph::of(&edges);
    let mut table = database.connection.appender("arrivals")?;
    for origin in &origins {
        let steps = travel(origin, &graph);
        for (at, step) in steps.iter().enumerate() {
            let Some(edge) = step.edge.filter(|edge| SINKS.contains(&&*edge.via)) else { continue };
            let back = std::iter::successors(Some(at), |at| {
                Some(steps[*at].previous).filter(|it| *it > 0)
            });
            let mut path: Vec<_> = back.filter_map(|at| Some(&*steps[at].edge?.target)).collect();
            path.push(&origin.node);
            path.reverse();
            let path = serde_json::to_string(&path)?;
            table.append_row(params![
                origin.session,
                origin.origin,
                edge.via,
                edge.seq,
                step.inherited,
                path
            ])?;
        }
    }
    Ok(table.flush()?)
}

/// Every place that the data can come to, each by the earliest way there.
fn travel<'a>(origin: &'a Origin, graph: &Graph<'a>) -> Vec<Step<'a>> {
    let start = Step { edge: None, previous: 0, file: origin.file.as_deref(), inherited: false };
    let (mut waiting, mut found) =
        (BinaryHeap::from([Reverse((origin.seq, 0))]), vec![Some(start)]);
    let (mut steps, mut seen) = (Vec::new(), HashSet::new());
    while let Some(Reverse((arrived, number))) = waiting.pop()
        && found.len() < MOST_STEPS
    {
        let Some(step) = found[number].take() else { continue };
        let node = step.edge.map_or(&*origin.node, |edge| &edge.target);
        if !seen.insert((node, step.inherited)) || seen.contains(&(node, false)) && step.inherited {
            continue;
        }
        for edge in graph.leaving(node, origin) {
            let is_stray = edge.one_of_many
                && step.file.is_some_and(|it| file_name(it) != file_name(&edge.target));
            let is_too_thin = step.inherited && edge.via == "write";
            if arrived <= edge.until && !is_stray && !is_too_thin {
                let file = step
                    .file
                    .map(|last| if edge.target.starts_with('/') { &*edge.target } else { last });
                let inherited = step.inherited || edge.via == "arguments";
                waiting.push(Reverse((arrived.max(edge.seq), found.len())));
                found.push(Some(Step { edge: Some(edge), previous: steps.len(), file, inherited }));
            }
        }
        steps.push(step);
    }
    steps
}
