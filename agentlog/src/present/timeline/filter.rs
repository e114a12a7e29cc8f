//! Chooses the entries that `timeline`, `tail` and `watch` show.

use std::collections::{HashMap, HashSet};

use agentlog_ledger::event::net::SocketId;
use agentlog_ledger::event::{Kind, Line, Payload, ProcessId};
use agentlog_ledger::tree::Step;
use agentlog_patterns::wildcard::Whole;
use agentlog_patterns::{host, path};
use clap::Args;
use jiff::Timestamp;

use super::entry::{Entry, Weight};
use super::kinds::{is_of_kind, parse_kind};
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
    /// Only what matters: prompts, calls, findings, new hosts, credentials and changes to your files
    #[arg(long)]
    pub notable: bool,
}

impl FilterArgs {
    pub fn names_kind(&self, kind: &str) -> bool {
        self.kind.iter().any(|typed| is_of_kind(kind, typed))
    }
}

/// The filter for one session. It must see every entry, in order.
pub struct Filter {
    args: FilterArgs,
    since: Timestamp,
    until: Timestamp,
    paths: Vec<Whole>,
    hosts: Vec<host::Search>,
    processes: HashSet<ProcessId>,
    /// Connects that may yet turn out to be to a wanted host, by socket.
    unnamed: HashMap<SocketId, Vec<Entry>>,
    /// The lines about the wanted path, host, process or call, if any of those is given.
    admitted: Option<HashSet<u64>>,
    /// What attribution gives for `--tool-call`.
    pub caused: Caused,
}

#[derive(Default, serde::Deserialize)]
pub struct Caused {
    pub processes: HashSet<ProcessId>,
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
        let (kind, payload) = (entry.line().and_then(|line| line.kind), entry.payload());
        let socket = payload.and_then(Payload::socket);
        let is_to_host = self.is_to_host(&entry);
        if is_to_host
            || kind == Some(Kind::ServerName)
            || payload.is_some_and(Payload::closes_socket)
        {
            let held = socket.and_then(|socket| self.unnamed.remove(&socket));
            for earlier in held.filter(|_| is_to_host).into_iter().flatten() {
                self.admit(Entry { peer: entry.peer.clone(), ..earlier }, shown);
            }
        }
        match socket {
            _ if !self.is_about_subject(&entry) => {}
            _ if is_to_host => self.admit(entry, shown),
            Some(socket) if matches!(kind, Some(Kind::Connect | Kind::Settled)) => {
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
        let is_wanted = |typed: &String| match typed.as_str() {
            "write" => entry.line().is_some_and(Line::is_write),
            typed => is_of_kind(entry.kind(), typed),
        };
        (self.since..self.until).contains(&entry.time)
            && (!self.args.notable || entry.weight >= Weight::Notable)
            && (kinds.is_empty() || kinds.iter().any(is_wanted))
    }

    fn learn(&mut self, entry: &Entry) {
        let Some(payload) = entry.payload() else { return };
        if let Payload::User(user) = payload
            && let Some(home) = &user.home
        {
            self.paths = path_patterns(&self.args.path, home);
        }
        let (parent, files) = match Step::of(payload) {
            Some(Step::Adopt(adopt)) => (adopt.parent, None),
            Some(Step::Fork(fork)) => (Some(fork.parent), None),
            Some(Step::Exec(exec)) => (None, Some([exec.program.path.as_str(), exec.exe()])),
            Some(Step::Exit) | None => return,
        };
        let is_named = |name: &String| {
            entry.program() == Some(name)
                || files.into_iter().flatten().any(|it| it == name || path::file_name(it) == name)
        };
        if parent.is_some_and(|parent| self.processes.contains(&parent))
            || self.args.process.iter().any(is_named)
        {
            self.processes.extend(entry.process);
        }
    }

    fn is_about_subject(&self, entry: &Entry) -> bool {
        let FilterArgs { path, process, tool_call, .. } = &self.args;
        let is_by =
            |processes: &HashSet<ProcessId>| entry.process.is_some_and(|p| processes.contains(&p));
        let mut paths = entry.payload().into_iter().flat_map(Payload::paths);
        (path.is_empty() || paths.any(|path| self.paths.iter().any(|it| it.matches(path))))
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
        match (&entry.peer, entry.payload()) {
            (Some(peer), _) => is_host(&peer.address) || peer.host.as_deref().is_some_and(is_host),
            (_, Some(Payload::Question(question))) => is_host(&question.name),
            (_, Some(Payload::Answer(answer))) => {
                is_host(&answer.name) || answer.answers.iter().any(|it| is_host(it))
            }
            _ => false,
        }
    }
}

fn path_patterns(typed: &[String], home: &str) -> Vec<Whole> {
    typed.iter().map(|typed| path::search(typed, home)).collect()
}
