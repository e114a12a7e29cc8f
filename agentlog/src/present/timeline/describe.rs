//! Says in one line of text what a ledger line means.

use std::collections::BTreeMap;
use std::fmt::Display;

use agentlog_ledger::event::authority::Rule;
use agentlog_ledger::event::claim::{Claim, Statement};
use agentlog_ledger::event::file::Location;
use agentlog_ledger::event::net::{Operation, SocketId};
use agentlog_ledger::event::{Line, Payload, Word};
use agentlog_ledger::text::printable;
use agentlog_ledger::wording::{count, thousands};
use agentlog_patterns::container;
use serde::Serialize;
use serde_json::Value;

use super::narrator::Peer;
use crate::present::{bytes, shell_words};

/// As [`summary`], for a line that came from SQL.
pub fn describe(data: &Value, peer: Option<&Peer>) -> String {
    summary(&Line::parse(&data.to_string()), peer)
}

/// What a line says beyond its kind, time and process, safe to print. Nothing is cut.
pub fn summary(line: &Line, peer: Option<&Peer>) -> String {
    let mut words = Words::default();
    tell(line, peer, &mut words).maybe("failed: ", line.error.as_ref());
    printable(&words.0).into_owned()
}

fn tell<'a>(line: &Line, peer: Option<&Peer>, out: &'a mut Words) -> &'a mut Words {
    let other_side = |id: SocketId| peer.map_or_else(|| format!("socket {id}"), Peer::to_string);
    let outcome = |outcome| line.error.is_none().then(|| word(&outcome));
    match &line.payload {
        Payload::Header(it) => {
            out.after("session ", it.session).after("recorder ", &it.recorder);
            out.list("missing ", &it.missing)
        }
        Payload::Close(it) => out.add(&it.reason),
        Payload::Host(it) => out.add(&it.name).add(&it.kernel).add(&it.arch),
        Payload::User(it) => out.some(&it.name).after("uid ", it.uid).after("gid ", it.gid),
        Payload::Command(it) => out.add(shell_words(&it.argv)).after("in ", &it.cwd),
        Payload::Recorder(it) => out.list("pids ", &it.pids).after("store ", &it.store),
        Payload::Warning(it) => out.add(&it.message),
        Payload::Lost(it) => out.counts(&it.counts),
        Payload::Discarded(it) => out.counts(&it.counts),
        Payload::AgentExit(it) => {
            let survivors = Some(it.survivors.len() as u64).filter(|number| *number > 0);
            out.maybe("code ", it.code).maybe("killed by ", it.signal.as_ref());
            out.maybe("with ", survivors.map(|number| count(number, "survivor")))
        }

        Payload::Adopt(it) => {
            out.after("pid ", it.pid).maybe("from process ", it.parent);
            out.add(command(it.exe.as_deref(), &it.argv))
        }
        Payload::Fork(it) => {
            out.after("pid ", it.pid).after("from process ", it.parent);
            out.list("in new ", &it.namespaces)
        }
        Payload::Exec(it) => {
            out.add(command(Some(it.exe()), &it.argv)).note(it.program.deleted, "deleted");
            out.note(it.from_memory, "from memory").note(it.program.cut.is_some(), "path cut");
            out.note(it.argv_cut.is_some(), "arguments cut")
                .maybe("in container ", it.program.container.as_ref())
        }
        Payload::Exit(it) => out.maybe("code ", it.code).maybe("killed by ", it.signal.as_ref()),
        Payload::Container(it) => out.add(&it.action).add(container::short_id(&it.id)),
        Payload::EngineRequest(it) => {
            out.add(&it.request).maybe("status ", it.status).maybe("unseen: ", it.unseen.as_ref())
        }

        Payload::Open(it) => {
            out.add(word(&it.access)).place(&it.file).flags(&it.flags).note(it.created, "created");
            out.doubts(&it.file, it.unconfirmed)
        }
        Payload::Change(it) => {
            out.place(&it.file);
            if let Some(target) = &it.target {
                out.add("->").place(target);
            }
            out.flags(&it.flags).maybe("mode ", it.mode.as_ref()).maybe("uid ", it.uid);
            out.maybe("gid ", it.gid).maybe("length ", it.length).doubts(&it.file, it.unconfirmed)
        }

        Payload::Connection(it) => {
            out.add(&it.protocol).add(peer.cloned().unwrap_or_else(|| Peer::of(it)).to_string());
            out.some(&outcome(it.outcome).filter(|_| it.operation == Operation::Connect));
            out.maybe("handing off to ", it.hand_off.as_ref().filter(|_| !it.followed))
        }
        Payload::Settled(it) => out.add(other_side(it.socket)).some(&outcome(it.outcome)),
        Payload::Traffic(it) => {
            let sizes = format!("{} sent, {} received", bytes(it.sent), bytes(it.received));
            out.add(other_side(it.socket)).add(sizes).note(it.closed, "closed")
        }
        Payload::ServerName(it) => {
            let known = peer.filter(|peer| !peer.address.is_empty());
            out.add(known.map_or_else(|| it.host.clone(), Peer::to_string)).after("by ", &it.source)
        }
        Payload::Question(it) => out.add(&it.record_type).add(&it.name).after("at ", &it.server),
        Payload::Answer(it) => out.add(&it.name).list("is ", &it.answers),

        Payload::Privilege(it) => {
            out.add(&it.call).after("uid ", it.uid).after("euid ", it.euid);
            out.after("gid ", it.gid).after("egid ", it.egid).note(it.gained, "gained")
        }
        Payload::Reach(it) => {
            out.add(&it.call).some(&it.detail).some(&it.source).some(&it.path);
            out.maybe("pid ", it.target_pid).note(it.outside, "outside the tree")
        }
        Payload::Uring(it) => out.after("", it.count).add(&it.op),

        Payload::Inherited(it) => {
            out.after("uid ", it.uid).maybe("container ", it.container.as_ref());
            out.list("credentials ", &it.credentials);
            out.list("secret_environment ", &it.secret_environment)
        }
        Payload::Policy(it) => out.add(&it.path).rules(&it.rules, &[]),
        Payload::Settings(it) => out.add(&it.path).rules(&it.rules, &it.revoked),
        Payload::Secrets(it) => {
            let names = Vec::from_iter(it.held.iter().map(|held| &held.name));
            out.add(it.path.as_deref().unwrap_or("environment")).list("holds ", &names);
            out.maybe("unsure, as ", it.missed.map(|missed| missed.explain()))
        }
        Payload::Claim(it) => claim(it, out).note(it.sender.flag.is_some(), "not from the agent"),
        Payload::AddedLines(it) => out.add(&it.path).after("gained ", count(it.count, "line")),
        Payload::Orphan(it) => out.add(&it.path).add(&it.reference).after("was at ", &it.commit),
        Payload::Statement(it) => out.add(&it.path).add(&it.statement),

        Payload::Heartbeat(_)
        | Payload::Text(_)
        | Payload::Program(_)
        | Payload::Repository(_)
        | Payload::Index(_)
        | Payload::Intake(_)
        | Payload::Snapshot(_)
        | Payload::Version(_)
        | Payload::Script(_)
        | Payload::Transcript(_)
        | Payload::Unknown(_) => out.fields(&line.payload),
    }
}

fn claim<'a>(claim: &Claim, out: &'a mut Words) -> &'a mut Words {
    match &claim.statement {
        Statement::Prompt(it) => out.add(&it.prompt.text),
        Statement::Notice(it) => {
            out.add(&claim.agent).add(&it.event).some(&it.detail).some(&it.model)
        }
        Statement::Call(it) => {
            let input = it.command.as_ref().unwrap_or(&it.input.text);
            out.add(&it.call).some(&it.server).add(&it.tool).add(input)
        }
        Statement::Ask(it) => out.some(&it.about.call).some(&it.reason),
        Statement::Decision(it) => {
            let by = format!("by {} ({})", word(&it.approver), word(&it.basis));
            out.some(&it.about.call).add(word(&it.decision)).add(by)
        }
        Statement::Result(it) => out.some(&it.about.call).note(it.failed, "failed"),
        Statement::Grant(it) => out.after("by ", word(&it.approver)).rules(&it.rules, &it.revoked),
    }
}

/// The process chooses its own first argument, so the kernel's path stands for it.
fn command(exe: Option<&str>, argv: &[String]) -> String {
    let arguments = argv.iter().skip(exe.is_some().into()).map(String::as_str);
    shell_words(exe.into_iter().chain(arguments))
}

/// A value as the ledger spells it.
fn word(value: &impl Serialize) -> String {
    plain(serde_json::to_value(value).unwrap_or_default())
}

fn plain(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text,
        Value::Array(items) => items.into_iter().map(plain).collect::<Vec<_>>().join(","),
        _ => value.to_string(),
    }
}

/// Text with a space between its parts. An empty value adds nothing, not even its label.
#[derive(Default)]
struct Words(String);

impl Words {
    fn add(&mut self, text: impl AsRef<str>) -> &mut Self {
        if !self.0.is_empty() && !text.as_ref().is_empty() {
            self.0.push(' ');
        }
        self.0.push_str(text.as_ref());
        self
    }

    fn some(&mut self, text: &Option<String>) -> &mut Self {
        self.add(text.as_deref().unwrap_or_default())
    }

    fn after(&mut self, label: &str, value: impl Display) -> &mut Self {
        let text = format!("{label}{value}");
        if text.len() > label.len() { self.add(text) } else { self }
    }

    fn maybe(&mut self, label: &str, value: Option<impl Display>) -> &mut Self {
        if let Some(value) = value { self.after(label, value) } else { self }
    }

    fn list(&mut self, label: &str, values: &impl Serialize) -> &mut Self {
        self.after(label, word(values))
    }

    /// Something that changes how the line should be read.
    fn note(&mut self, applies: bool, note: &str) -> &mut Self {
        if applies { self.add(format!("({note})")) } else { self }
    }

    fn place(&mut self, file: &Location) -> &mut Self {
        let real = file.origin.as_ref().or(file.inferred.as_ref());
        self.add(&file.path).some(&real.map(|real| format!("(really {real})")))
    }

    fn flags(&mut self, flags: &[Word]) -> &mut Self {
        const NOTABLE: [&str; 4] = ["append", "truncate", "exchange", "tmpfile"];
        flags.iter().fold(self, |out, flag| out.note(NOTABLE.contains(&&**flag), flag))
    }

    fn doubts(&mut self, file: &Location, is_unconfirmed: bool) -> &mut Self {
        self.note(file.deleted, "deleted").note(file.cut.is_some(), "path cut");
        self.note(is_unconfirmed, "result unknown")
    }

    fn counts(&mut self, counts: &BTreeMap<Word, u64>) -> &mut Self {
        let each = counts.iter().map(|(kind, number)| format!("{} {kind}", thousands(*number)));
        self.add(each.collect::<Vec<_>>().join(", "))
    }

    fn rules(&mut self, rules: &[Rule], revoked: &[Rule]) -> &mut Self {
        for (rules, sign) in [(rules, ""), (revoked, "no longer ")] {
            for Rule { effect, subject, scope, .. } in rules {
                self.add(format!("[{sign}{} {} {scope}]", word(effect), word(subject)));
            }
        }
        self
    }

    /// Every field as `name=value`, for a kind that has no wording of its own.
    fn fields(&mut self, payload: &Payload) -> &mut Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(payload) {
            for (name, value) in fields {
                if !["kind", "time", "process", "error"].contains(&name.as_str()) {
                    self.add(format!("{name}={}", plain(value)));
                }
            }
        }
        self
    }
}
