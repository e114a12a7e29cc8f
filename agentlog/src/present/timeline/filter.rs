//! Chooses the entries that `timeline`, `tail` and `watch` show.

use std::collections::{HashMap, HashSet};

use agentlog_patterns::wildcard::Whole;
use agentlog_patterns::{host, path};
use clap::Args;
use jiff::Timestamp;
use serde_json::Value;

use super::kinds::{is_of_kind, parse_kind};
use super::{Entry, strings};
use crate::analysis::Moment;

/// An event must pass every option that is given, and any one of an option's values.
#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Filters")]
pub struct FilterArgs {
    /// Only from this time on: 09:14, "2026-03-01 09:14", "10m ago", or +90s into the session (UTC)
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub since: Option<Moment>,
    /// Only before this time
    #[arg(long, value_name = "TIME", allow_hyphen_values = true)]
    pub until: Option<Moment>,
    /// Only these kinds of line, such as exec,connect,finding, or the groups file, write, process, net,
    /// dns and tool
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = parse_kind)]
    pub kind: Vec<String>,
    /// Only this path and all below it: absolute, from ~, or a last part such as .env; * and ? match
    #[arg(long)]
    pub path: Vec<String>,
    /// Only this host and its subdomains, or this address
    #[arg(long)]
    pub host: Vec<String>,
    /// Only this process and its descendants, by number in the session or by program name
    #[arg(long, value_name = "NUMBER|NAME")]
    pub process: Vec<String>,
    /// Only this tool call, by id or by number, and what it caused
    #[arg(long, value_name = "ID")]
    pub tool_call: Option<String>,
}

impl FilterArgs {
    pub fn names_kind(&self, kind: &str) -> bool {
        self.kind.iter().any(|typed| is_of_kind(kind, &Value::Null, typed))
    }
}

/// The filter for one session. It must see every entry, in order.
pub struct Filter {
    args: FilterArgs,
    since: Timestamp,
    until: Timestamp,
    paths: Vec<Whole>,
    hosts: Vec<host::Search>,
    processes: HashSet<u64>,
    /// Connects that may yet turn out to be to a wanted host, by socket.
    unnamed: HashMap<u64, Vec<Entry>>,
    /// The lines about the wanted path, host, process or call, if any of those is given.
    admitted: Option<HashSet<u64>>,
    /// What attribution gives for `--tool-call`.
    pub caused: Caused,
}

#[derive(Default, serde::Deserialize)]
pub struct Caused {
    pub processes: HashSet<u64>,
    pub seqs: HashSet<u64>,
}

impl Filter {
    pub fn new(args: &FilterArgs, started: Timestamp) -> Self {
        let has_subject = args.tool_call.is_some()
            || [&args.path, &args.host, &args.process].iter().any(|values| !values.is_empty());
        Self {
            since: args.since.map_or(Timestamp::MIN, |moment| moment.resolve(started)),
            until: args.until.map_or(Timestamp::MAX, |moment| moment.resolve(started)),
            paths: path_patterns(&args.path, "*"),
            hosts: args.host.iter().map(|typed| host::Search::new(typed)).collect(),
            processes: args.process.iter().filter_map(|typed| typed.parse().ok()).collect(),
            unnamed: HashMap::new(),
            admitted: has_subject.then(HashSet::new),
            caused: Caused::default(),
            args: args.clone(),
        }
    }

    /// Adds the entries to show now. A connect is held until its host is known.
    pub fn pass(&mut self, entry: Entry, shown: &mut Vec<Entry>) {
        self.learn(&entry);
        let socket = entry.data["socket"].as_u64();
        let is_to_host = self.is_to_host(&entry);
        if is_to_host || entry.kind() == "server_name" || entry.data["closed"] == true {
            let held = socket.and_then(|socket| self.unnamed.remove(&socket));
            for earlier in held.filter(|_| is_to_host).into_iter().flatten() {
                self.admit(Entry { peer: entry.peer.clone(), ..earlier }, shown);
            }
        }
        match socket {
            _ if !self.is_about_subject(&entry) => {}
            _ if is_to_host => self.admit(entry, shown),
            Some(socket) if matches!(entry.kind(), "connect" | "outcome") => {
                self.unnamed.entry(socket).or_default().push(entry);
            }
            _ => {}
        }
    }

    /// A finding is about whatever its evidence is about.
    pub fn passes_finding(&self, finding: &Entry) -> bool {
        self.admitted.as_ref().is_none_or(|seqs| seqs.contains(&finding.seq))
            && self.is_of_kind_and_time(finding)
    }

    fn admit(&mut self, entry: Entry, shown: &mut Vec<Entry>) {
        if let Some(seqs) = &mut self.admitted {
            seqs.insert(entry.seq);
        }
        if self.is_of_kind_and_time(&entry) {
            shown.push(entry);
        }
    }

    fn is_of_kind_and_time(&self, entry: &Entry) -> bool {
        let kinds = &self.args.kind;
        (self.since..self.until).contains(&entry.time)
            && (kinds.is_empty()
                || kinds.iter().any(|kind| is_of_kind(entry.kind(), &entry.data, kind)))
    }

    fn learn(&mut self, entry: &Entry) {
        if let ("user", Some(home)) = (entry.kind(), entry.data["home"].as_str()) {
            self.paths = path_patterns(&self.args.path, home);
        }
        if let ("fork" | "adopt" | "exec", Some(process)) = (entry.kind(), entry.process) {
            let parent = entry.data["parent"].as_u64();
            let is_named = |name: &String| {
                entry.program() == Some(name)
                    || (entry.data["error"].is_null()
                        && [entry.text("path"), entry.text("interpreter")]
                            .iter()
                            .any(|path| path == name || super::file_name(path) == name))
            };
            if parent.is_some_and(|parent| self.processes.contains(&parent))
                || self.args.process.iter().any(is_named)
            {
                self.processes.insert(process);
            }
        }
    }

    fn is_about_subject(&self, entry: &Entry) -> bool {
        let FilterArgs { path, process, tool_call, .. } = &self.args;
        let is_by =
            |processes: &HashSet<u64>| entry.process.is_some_and(|p| processes.contains(&p));
        (path.is_empty() || paths(entry).any(|path| self.paths.iter().any(|it| it.matches(path))))
            && (process.is_empty() || is_by(&self.processes))
            && (tool_call.is_none()
                || is_by(&self.caused.processes)
                || self.caused.seqs.contains(&entry.seq))
    }

    fn is_to_host(&self, entry: &Entry) -> bool {
        if self.args.host.is_empty() {
            return true;
        }
        let is_host = |host: &str| self.hosts.iter().any(|it| it.matches(host));
        match &entry.peer {
            Some(peer) => is_host(&peer.address) || peer.host.as_deref().is_some_and(is_host),
            None if entry.kind().starts_with("dns_") => {
                is_host(entry.text("name")) || strings(&entry.data["answers"]).any(is_host)
            }
            None => false,
        }
    }
}

/// Every path that a line names.
fn paths(entry: &Entry) -> impl Iterator<Item = &str> {
    let fields = ["path", "inferred", "origin", "interpreter", "address"];
    let places = [&entry.data, &entry.data["target"]];
    places.into_iter().flat_map(move |place| fields.map(|field| place[field].as_str())).flatten()
}

fn path_patterns(typed: &[String], home: &str) -> Vec<Whole> {
    typed.iter().map(|typed| path::search(typed, home)).collect()
}
