//! Draws the processes as a tree, with repeats folded.

use std::collections::{BTreeSet, HashMap};
use std::io;

use agentlog_ledger::wording::{count, thousands};
use unicode_width::UnicodeWidthStr;

use super::{Screen, Tone, chain, excerpt, first_few};
use crate::analysis::answer::{Process, Severity};

/// Fewer siblings than this are shown one by one.
const FEWEST_FOLDED: usize = 3;
/// Deeper processes are not indented further.
const DEEPEST: usize = 24;
const SHORTEST_COMMAND: usize = 40;

/// What a process did, or a subtree, or several.
#[derive(Clone, Default)]
struct Effects<'a> {
    processes: u64,
    written: u64,
    deleted: u64,
    hosts: BTreeSet<&'a str>,
    /// Something in it must stay in sight.
    is_notable: bool,
}

impl<'a> Effects<'a> {
    fn of(process: &'a Process) -> Self {
        Self {
            processes: 1,
            written: process.written,
            deleted: process.deleted,
            hosts: process.hosts.iter().map(String::as_str).collect(),
            is_notable: process.findings.iter().any(|it| it.severity > Severity::Low),
        }
    }

    fn add(mut self, other: &Self) -> Self {
        self.processes += other.processes;
        self.written += other.written;
        self.deleted += other.deleted;
        self.hosts.extend(&other.hosts);
        self.is_notable |= other.is_notable;
        self
    }

    fn notes(&self) -> impl Iterator<Item = String> {
        let files = [("wrote", self.written), ("deleted", self.deleted)].into_iter();
        let files = files.filter(|(_, files)| *files > 0);
        let hosts = first_few(self.hosts.iter().map(|host| excerpt(host, 60)), 3);
        let hosts = (!hosts.is_empty()).then(|| format!("contacted {hosts}"));
        files.map(|(act, files)| format!("{act} {}", count(files, "file"))).chain(hosts)
    }
}

/// Processes are known by their place in the list, where a parent comes before its children.
pub struct Tree<'a> {
    processes: &'a [Process],
    roots: Vec<usize>,
    children: Vec<Vec<usize>>,
    subtrees: Vec<Effects<'a>>,
}

impl<'a> Tree<'a> {
    pub fn new(processes: &'a [Process]) -> Self {
        let (mut roots, mut children) = (Vec::new(), vec![Vec::new(); processes.len()]);
        let mut places = HashMap::new();
        for (at, process) in processes.iter().enumerate() {
            match process.parent.and_then(|parent| places.get(&parent).copied()) {
                Some(parent) => Vec::push(&mut children[parent], at),
                None => roots.push(at),
            }
            places.insert(process.process, at);
        }
        let mut subtrees = vec![Effects::default(); processes.len()];
        for (at, process) in processes.iter().enumerate().rev() {
            let below = children[at].iter().map(|child: &usize| &subtrees[*child]);
            subtrees[at] = below.fold(Effects::of(process), Effects::add);
        }
        Self { processes, roots, children, subtrees }
    }

    pub fn print(&self, screen: &mut Screen, folds: bool) -> io::Result<()> {
        // Each entry is a group of siblings, its own branch, and the indent of its children.
        let roots = self.groups(&self.roots, folds).into_iter().rev();
        let mut waiting: Vec<_> =
            roots.map(|group| (group, String::new(), String::new())).collect();
        while let Some((group, branch, mut indent)) = waiting.pop() {
            self.print_row(screen, &group, &branch)?;
            let [only] = group[..] else { continue };
            if indent.chars().count() > DEEPEST * 3 {
                indent = indent.chars().take(DEEPEST * 3).collect();
            }
            for (from_last, group) in
                self.groups(&self.children[only], folds).into_iter().rev().enumerate()
            {
                let (branch, rail) =
                    if from_last == 0 { ("└─ ", "   ") } else { ("├─ ", "│  ") };
                waiting.push((group, format!("{indent}{branch}"), format!("{indent}{rail}")));
            }
        }
        Ok(())
    }

    /// Gathers siblings that ran one program for one call and ended alike, in order of the first.
    fn groups(&self, siblings: &[usize], folds: bool) -> Vec<Vec<usize>> {
        let mut alike = HashMap::<_, Vec<usize>>::new();
        for &at in siblings {
            let Process { program, inherited, exit_code, signal, tool_call, role, .. } =
                &self.processes[at];
            let apart = (!folds || self.subtrees[at].is_notable).then_some(at);
            let key = (apart, program, inherited, exit_code, signal, tool_call, role);
            alike.entry(key).or_default().push(at);
        }
        let split = |group: Vec<usize>| match group.len() {
            FEWEST_FOLDED.. => vec![group],
            _ => group.into_iter().map(|at| vec![at]).collect(),
        };
        let mut groups: Vec<_> = alike.into_values().flat_map(split).collect();
        groups.sort_unstable();
        groups
    }

    fn print_row(&self, screen: &mut Screen, group: &[usize], branch: &str) -> io::Result<()> {
        let first = &self.processes[group[0]];
        let mut notes = Vec::from_iter(first.doubtful.then(|| chain::DOUBT.to_owned()));
        notes.push(status(first));
        let mut flags = Vec::new();
        let lead = if group.len() == 1 {
            notes.extend(Effects::of(first).notes());
            flags.extend(first.findings.iter().filter(|it| it.severity > Severity::Low));
            String::new()
        } else {
            let all =
                group.iter().map(|at| &self.subtrees[*at]).fold(Effects::default(), Effects::add);
            let below = all.processes - group.len() as u64;
            notes.extend((below > 0).then(|| format!("{} below", count(below, "process"))));
            notes.extend(all.notes());
            format!("{} × ", thousands(group.len() as u64))
        };
        let parent = self.processes.binary_search_by_key(&first.parent, |it| Some(it.process));
        let starts_call = parent.map_or(true, |at| self.processes[at].tool_call != first.tool_call);
        let call = first.call_number.filter(|_| starts_call).map(|number| format!("call {number}"));
        let script = first.install_script.as_ref().map(|script| excerpt(script, 60));
        let origins: String = call.into_iter().chain(script).map(|it| format!("[{it}] ")).collect();

        flags.dedup_by_key(|it| &it.rule);
        let tone = flags.iter().map(|it| it.severity).max().map_or(Tone::Plain, Tone::from);
        let flags = first_few(flags.iter().map(|it| format!("{} #{}", it.rule, it.seq)), 3);
        let flags = if flags.is_empty() { flags } else { format!("  ! {flags}") };
        let seq = format!("{:>7} ", first.seq.map(|seq| format!("#{seq}")).unwrap_or_default());
        let (lead, notes) = (lead + &origins, format!("  {}", notes.join(", ")));
        let used = [&seq, branch, &lead, &notes, &flags].map(UnicodeWidthStr::width);
        let room = screen.width().saturating_sub(used.iter().sum()).max(SHORTEST_COMMAND);
        let Process { program, argv, real_name, .. } = first;
        let command = match &first.wraps {
            _ if first.inherited => format!("(copy of {program})"),
            _ if first.is_chore => chain::chore(program),
            _ if group.iter().any(|at| self.processes[*at].argv != *argv) => {
                format!("{program}, such as {}", chain::command(argv, real_name.as_deref()))
            }
            Some(inner) if starts_call => inner.clone(),
            Some(_) => format!("({program}, wrapping the call)"),
            None => chain::command(argv, real_name.as_deref()),
        };
        let command = excerpt(&command, room);
        screen.row(&[
            (&seq, Tone::Quiet),
            (branch, Tone::Quiet),
            (&lead, Tone::Plain),
            (&command, tone),
            (&notes, Tone::Quiet),
            (&flags, tone),
        ])
    }
}

fn status(process: &Process) -> String {
    match (process.exit_code, &process.signal) {
        (_, Some(signal)) => format!("killed by {signal}"),
        (Some(code), None) => format!("exit {code}"),
        (None, None) => "not seen to end".into(),
    }
}
