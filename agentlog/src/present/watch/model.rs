//! What `watch` knows of a session, in bounded memory and cheap to copy for each frame.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::iter;
use std::sync::Arc;

use agentlog_ledger::Verdict;
use agentlog_ledger::event::net::{Operation, SocketId};
use agentlog_ledger::event::{Payload, ProcessId};
use agentlog_ledger::store::Verified;
use agentlog_ledger::text::printable;
use agentlog_ledger::tree::{Notes, Step, Tree};
use serde::Deserialize;

use super::story::Telling;
use crate::present::timeline::{Entry, Finding, Item, Tone};
use crate::present::{bytes, shell_words, shorten};

/// How many reads are kept, and how many other events.
const KEPT_EVENTS: usize = 20_000;
const KEPT_EXITS: usize = 1000;
/// While anything runs, the tree shows only this many of the processes that have ended.
const RECENT_EXITS: usize = 6;
const LONGEST_ROW: usize = 1000;

/// One line of a pane, already safe to print.
#[derive(Clone)]
pub struct Row {
    pub text: Arc<str>,
    pub tone: Tone,
}

impl Row {
    fn new(text: &str, tone: Tone) -> Self {
        Self { text: shorten(&printable(text), LONGEST_ROW).into(), tone }
    }
}

#[derive(Clone, Deserialize)]
pub struct Grant {
    text: String,
    is_new: bool,
}

#[derive(Clone, Default)]
struct Process {
    command: Arc<str>,
    ending: Option<Arc<str>>,
}

impl Notes for Process {
    fn inherited(&self) -> Self {
        Self { command: self.command.clone(), ending: None }
    }
}

#[derive(Clone, Copy, Default)]
struct Traffic {
    connections: u64,
    sent: u64,
    received: u64,
}

#[derive(Clone)]
pub struct Model {
    pub title: String,
    pub verdict: Verdict,
    pub failure: Option<String>,
    pub warning: Option<String>,
    pub count: u64,
    pub lost: u64,
    pub grants: Vec<Grant>,
    pub telling: Telling,
    /// By order of arrival. Kept apart, so that a flood of reads pushes out nothing else.
    reads: VecDeque<(u64, Row)>,
    others: VecDeque<(u64, Row)>,
    findings: Vec<Row>,
    processes: Tree<Process>,
    exits: VecDeque<ProcessId>,
    hosts: BTreeMap<Arc<str>, Traffic>,
    /// What each open socket has added to `hosts`.
    sockets: HashMap<SocketId, (Arc<str>, Traffic)>,
}

impl Model {
    pub fn new(Verified { session, report }: &Verified) -> Self {
        let argv = session.intro().command.iter().flat_map(|command| &command.argv);
        Self {
            title: format!("{}  {}", session.id().short(), printable(&shell_words(argv))),
            verdict: report.verdict,
            failure: None,
            warning: None,
            count: 0,
            lost: 0,
            grants: Vec::new(),
            telling: Telling::default(),
            reads: VecDeque::new(),
            others: VecDeque::new(),
            findings: Vec::new(),
            processes: Tree::default(),
            exits: VecDeque::new(),
            hosts: BTreeMap::new(),
            sockets: HashMap::new(),
        }
    }

    pub fn add(&mut self, entries: &[Entry]) {
        for entry in entries {
            self.count += 1;
            self.telling.add(entry);
            let row = Row::new(&entry.row(), entry.tone());
            let rows = if row.tone == Tone::Quiet { &mut self.reads } else { &mut self.others };
            if rows.len() == KEPT_EVENTS {
                rows.pop_front();
            }
            rows.push_back((self.count, row));
            match &entry.item {
                Item::Finding(finding) => self.add_finding(finding, entry.tone()),
                Item::Line(line, _) => self.add_line(entry, &line.payload),
                Item::Record { .. } => {}
            }
        }
    }

    fn add_line(&mut self, entry: &Entry, payload: &Payload) {
        if let Payload::Lost(lost) = payload {
            self.lost = lost.counts.values().copied().fold(self.lost, u64::saturating_add);
        } else if let Some((number, step)) = entry.process.zip(Step::of(payload)) {
            self.add_process(entry, number, step);
        } else {
            self.add_traffic(entry, payload);
        }
    }

    fn add_finding(&mut self, Finding { seq, severity, summary, .. }: &Finding, tone: Tone) {
        let (severity, summary) = (severity.to_uppercase(), summary.as_deref().unwrap_or_default());
        let row = Row::new(&format!("{severity} #{seq} {summary}"), tone);
        let alarms = self.findings.partition_point(|row| row.tone == Tone::Alarm);
        self.findings.insert(if row.tone == Tone::Alarm { 0 } else { alarms }, row);
    }

    fn add_process(&mut self, entry: &Entry, number: ProcessId, step: Step) {
        let process = &mut self.processes.apply(number, step).notes;
        let argv = match step {
            Step::Adopt(adopt) => &adopt.argv,
            Step::Exec(exec) => &exec.argv,
            Step::Fork(_) => return,
            Step::Exit => {
                process.ending = Some(entry.summary().into());
                self.exits.push_back(number);
                if self.exits.len() > KEPT_EXITS
                    && let Some(oldest) = self.exits.pop_front()
                {
                    self.processes.forget(oldest);
                }
                return;
            }
        };
        let arguments = argv.iter().skip(1).map(String::as_str);
        let words = shell_words(entry.program().into_iter().chain(arguments));
        process.command = Row::new(&words, Tone::Plain).text;
    }

    fn add_traffic(&mut self, entry: &Entry, payload: &Payload) {
        let Some(peer) = &entry.peer else { return };
        let socket = payload.socket();
        let known = socket.and_then(|socket| self.sockets.remove(&socket));
        let is_outward = matches!(payload, Payload::Connection(it)
            if matches!(it.operation, Operation::Connect | Operation::Send)
                && (it.protocol != "unix" || it.hand_off.is_some()));
        // The socket is counted afresh, as its host may only now have become known.
        let mut traffic = match known {
            Some((destination, traffic)) => {
                self.forget(&destination, traffic);
                traffic
            }
            None if is_outward => Traffic { connections: 1, ..Traffic::default() },
            None => return,
        };
        if let Payload::Traffic(latest) = payload {
            (traffic.sent, traffic.received) = (latest.sent, latest.received);
        }
        let port = peer.port.map(|port| format!(":{port}")).unwrap_or_default();
        let destination: Arc<str> =
            format!("{}{port}", peer.host.as_ref().unwrap_or(&peer.address)).into();
        let total = self.hosts.entry(destination.clone()).or_default();
        total.connections += 1;
        total.sent = total.sent.saturating_add(traffic.sent);
        total.received = total.received.saturating_add(traffic.received);
        if let Some(socket) = socket.filter(|_| !payload.closes_socket()) {
            self.sockets.insert(socket, (destination, traffic));
        }
    }

    fn forget(&mut self, destination: &str, traffic: Traffic) {
        let Some(total) = self.hosts.get_mut(destination) else { return };
        total.connections -= 1;
        total.sent = total.sent.saturating_sub(traffic.sent);
        total.received = total.received.saturating_sub(traffic.received);
        if total.connections == 0 {
            self.hosts.remove(destination);
        }
    }

    /// Newest first.
    pub fn events(&self) -> impl Iterator<Item = &Row> {
        let mut reads = self.reads.iter().rev().peekable();
        let mut others = self.others.iter().rev().peekable();
        iter::from_fn(move || {
            let is_read = reads.peek().map(|it| it.0) > others.peek().map(|it| it.0);
            if is_read { reads.next() } else { others.next() }.map(|(_, row)| row)
        })
    }

    /// The high ones first, and then the newest.
    pub fn findings(&self) -> Vec<Row> {
        self.findings.clone()
    }

    pub fn grants(&self) -> Vec<Row> {
        let tone = |grant: &Grant| if grant.is_new { Tone::Caution } else { Tone::Plain };
        self.grants.iter().map(|grant| Row::new(&grant.text, tone(grant))).collect()
    }

    /// Those that were sent most come first.
    pub fn hosts(&self) -> Vec<Row> {
        let mut hosts: Vec<_> = self.hosts.iter().collect();
        hosts.sort_by_key(|(_, traffic)| std::cmp::Reverse(traffic.sent));
        let row = |(destination, traffic): (&Arc<str>, &Traffic)| {
            let Traffic { connections, sent, received } = *traffic;
            let (sent, received) = (bytes(sent), bytes(received));
            Row::new(
                &format!("{destination}  x{connections}  {sent} out, {received} in"),
                Tone::Plain,
            )
        };
        hosts.into_iter().map(row).collect()
    }

    pub fn tree(&self) -> Vec<Row> {
        let is_over = self.exits.len() == self.processes.iter().len();
        let exits = self.exits.iter().rev().take(if is_over { usize::MAX } else { RECENT_EXITS });
        let running = self.processes.iter().filter(|(_, process)| process.notes.ending.is_none());
        let mut children: BTreeMap<Option<ProcessId>, Vec<ProcessId>> = BTreeMap::new();
        let mut placed = HashSet::new();
        for number in running.map(|(number, _)| number).chain(exits.copied()) {
            let mut next = Some(number);
            while let Some(number) = next.filter(|number| placed.insert(*number)) {
                let parent = self.processes.get(number).and_then(|process| process.parent);
                next = parent.filter(|parent| self.processes.get(*parent).is_some());
                children.entry(next).or_default().push(number);
            }
        }
        let mut rows = Vec::new();
        let mut waiting = vec![(None, 0)];
        while let Some((number, depth)) = waiting.pop() {
            if let Some((number, process)) =
                number.and_then(|it| Some((it, &self.processes.get(it)?.notes)))
            {
                let (ending, tone) = match &process.ending {
                    Some(ending) => (format!("[{ending}] "), Tone::Quiet),
                    None => (String::new(), Tone::Plain),
                };
                let text = format!(
                    "{}{number} {ending}{}",
                    " ".repeat(depth.min(24) - 1),
                    process.command
                );
                rows.push(Row { text: text.into(), tone });
            }
            let mut below = children.remove(&number).unwrap_or_default();
            below.sort_unstable();
            waiting.extend(below.into_iter().rev().map(|child| (Some(child), depth + 1)));
        }
        rows
    }
}
