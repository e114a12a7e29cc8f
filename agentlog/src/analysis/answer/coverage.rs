//! What a record can support. Every summary line, gate and export asks here what is missing.

use std::collections::BTreeMap;
use std::fmt;

use agentlog_ledger::Verdict;
use agentlog_ledger::store::Verified;
use agentlog_ledger::wording::{count, thousands};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::analysis::Database;

/// One way in which a record falls short of all that its session did.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "gap", rename_all = "snake_case")]
pub enum Gap {
    /// It is damaged, or no trusted key signed it.
    Untrusted {
        verdict: Verdict,
    },
    /// It ends before the session does.
    Unfinished {
        verdict: Verdict,
    },
    /// No program ran in it.
    Empty,
    Withheld {
        lines: BTreeMap<String, u64>,
    },
    Lost {
        events: BTreeMap<String, u64>,
    },
    /// The recording began when the tree was already running.
    UnknownPast,
    MissingProbes {
        probes: Vec<String>,
    },
    /// These services worked for the session, outside the recorded tree.
    HandedOff {
        services: Vec<String>,
        /// Which work of a container engine that was, where its requests were followed.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        engine_work: Vec<String>,
        /// They were not, as root has not enabled that.
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_engine_unfollowed: bool,
    },
    /// Names were looked up through systemd-resolved, and not by DNS from the tree.
    HiddenLookups,
    NoToolCalls,
}

/// What a statement is about.
#[derive(Clone, Copy, PartialEq)]
pub enum Topic {
    Findings,
    Files,
    Network,
    Processes,
    Privileges,
    Grants,
    ToolCalls,
}

/// What it means that a record shows nothing of a topic.
#[derive(Clone, Copy, PartialEq)]
pub enum Absence {
    Proven,
    NotSeen,
    Withheld,
}

#[derive(Clone, Default, Serialize)]
#[serde(transparent)]
pub struct Coverage(Vec<Gap>);

impl Topic {
    /// Whether lines of this kind can bear on it.
    fn rests_on(self, kind: &str) -> bool {
        let is_claim = kind.starts_with("tool_");
        match self {
            Self::Findings => {
                !matches!(kind, "host" | "heartbeat" | "index" | "prompt" | "transcript")
            }
            Self::Files => {
                agentlog_ledger::index::is_file_kind(kind)
                    || matches!(kind, "user" | "command" | "secrets")
            }
            Self::Network => matches!(
                kind,
                "connect"
                    | "send"
                    | "outcome"
                    | "traffic"
                    | "server_name"
                    | "dns_question"
                    | "dns_answer"
            ),
            Self::Processes => matches!(kind, "adopt" | "fork" | "exec" | "exit"),
            Self::Privileges => kind == "privilege",
            Self::Grants => {
                matches!(kind, "policy" | "settings" | "grant" | "inherited" | "tool_decision")
            }
            Self::ToolCalls => is_claim,
        }
    }
}

impl Gap {
    /// Whether a gate must not pass. Of the other gaps it only warns.
    pub fn bars_a_pass(&self) -> bool {
        matches!(
            self,
            Self::Untrusted { .. } | Self::Unfinished { .. } | Self::Empty | Self::Withheld { .. }
        )
    }

    /// Whether events of the recorded tree itself are missing, or cannot be believed.
    pub fn is_in_the_record(&self) -> bool {
        self.bars_a_pass() || matches!(self, Self::Lost { .. } | Self::UnknownPast)
    }

    /// What to add, in brackets, about a container engine's part in a hand-off.
    pub fn about_engines(&self) -> String {
        match self {
            Self::HandedOff { is_engine_unfollowed: true, .. } => {
                " (`sudo agentlog enable docker`, or `podman`, records containers)".into()
            }
            Self::HandedOff { engine_work, .. } if !engine_work.is_empty() => {
                format!(" ({})", engine_work.join(", "))
            }
            _ => String::new(),
        }
    }

    fn absence(&self, topic: Topic) -> Absence {
        match self {
            Self::Withheld { lines } if lines.keys().any(|kind| topic.rests_on(kind)) => {
                Absence::Withheld
            }
            Self::HiddenLookups if topic != Topic::Network => Absence::Proven,
            Self::NoToolCalls if topic != Topic::ToolCalls => Absence::Proven,
            _ => Absence::NotSeen,
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let tally = |counts: &BTreeMap<String, u64>, noun| {
            let total = counts.values().fold(0, |total: u64, it| total.saturating_add(*it));
            let each = counts.iter().map(|(kind, number)| format!("{} {kind}", thousands(*number)));
            (count(total, noun), each.collect::<Vec<_>>().join(", "))
        };
        match self {
            Self::Untrusted { verdict } => write!(out, "the record is {verdict}"),
            Self::Unfinished { verdict } => {
                write!(out, "the record is {verdict}, so what came later is unknown")
            }
            Self::Empty => write!(out, "the record is empty: no program ran in it"),
            Self::Withheld { lines } => {
                let (total, each) = tally(lines, "line");
                write!(out, "{total} withheld from this bundle ({each})")
            }
            Self::Lost { events } => {
                let (total, each) = tally(events, "event");
                write!(out, "the recording lost {total} ({each})")
            }
            Self::UnknownPast => {
                write!(out, "attached to a running agent: what it did before is unknown")
            }
            Self::MissingProbes { probes } => write!(out, "probes missing: {}", probes.join(", ")),
            Self::HandedOff { services, .. } => write!(
                out,
                "work was handed off: what {} did on request is unseen{}",
                services.join(", "),
                self.about_engines()
            ),
            Self::HiddenLookups => write!(out, "names that systemd-resolved looked up are unseen"),
            Self::NoToolCalls => write!(out, "no tool calls were reported"),
        }
    }
}

impl Coverage {
    /// The gaps that verifying finds. [`Self::of`] adds those that take a look at the lines.
    pub fn of_ledger(Verified { session, report }: &Verified) -> Self {
        let (verdict, probes) = (report.verdict, session.header().map(|it| it.missing.clone()));
        let gaps = [
            match verdict {
                Verdict::Complete => None,
                Verdict::Untrusted | Verdict::Truncated | Verdict::Tampered => {
                    Some(Gap::Untrusted { verdict })
                }
                Verdict::Stopped | Verdict::Live | Verdict::Interrupted | Verdict::EndUnproven => {
                    Some(Gap::Unfinished { verdict })
                }
            },
            (report.withheld.total() > 0)
                .then(|| Gap::Withheld { lines: report.withheld.0.clone() }),
            (report.lost.total() > 0).then(|| Gap::Lost { events: report.lost.0.clone() }),
            session
                .intro()
                .command
                .as_ref()
                .is_some_and(|it| it.attached)
                .then_some(Gap::UnknownPast),
            probes.filter(|probes| !probes.is_empty()).map(|probes| Gap::MissingProbes { probes }),
        ];
        Self(gaps.into_iter().flatten().collect())
    }

    pub fn of(database: &Database, verified: &Verified) -> Result<Self> {
        #[derive(Deserialize, Default)]
        struct Seen {
            ran: bool,
            has_calls: bool,
            services: Vec<String>,
            engine_work: Vec<String>,
            is_engine_unfollowed: bool,
        }
        let session = json!({"session": verified.session.id().to_string()});
        let Seen { ran, has_calls, mut services, engine_work, is_engine_unfollowed } =
            database.first(sql!("answer/coverage"), session)?.unwrap_or_default();
        let mut coverage = Self::of_ledger(verified);
        let is_shown = |topic| coverage.absence(topic) != Absence::Withheld;
        let hides_lookups = services.iter().any(|service| service == "resolved");
        // A key agent only signs what it is given.
        services.retain(|service| service != "resolved" && service != "ssh-agent");
        let gaps = [
            (!ran && is_shown(Topic::Processes)).then_some(Gap::Empty),
            (!services.is_empty()).then_some(Gap::HandedOff {
                services,
                engine_work,
                is_engine_unfollowed,
            }),
            hides_lookups.then_some(Gap::HiddenLookups),
            (!has_calls && is_shown(Topic::ToolCalls)).then_some(Gap::NoToolCalls),
        ];
        coverage.0.extend(gaps.into_iter().flatten());
        Ok(coverage)
    }

    pub fn gaps(&self) -> &[Gap] {
        &self.0
    }

    /// Whether the record holds all that the probes can see, from the tree's start to its end.
    pub fn is_whole(&self) -> bool {
        self.absence(Topic::Findings) == Absence::Proven
    }

    pub fn absence(&self, topic: Topic) -> Absence {
        let has = |absence| self.0.iter().any(|gap| gap.absence(topic) == absence);
        [Absence::Withheld, Absence::NotSeen]
            .into_iter()
            .find(|it| has(*it))
            .unwrap_or(Absence::Proven)
    }

    /// The gaps in the record itself that could hide something of this topic.
    pub fn doubts(&self, topic: Topic) -> impl Iterator<Item = &Gap> {
        self.0.iter().filter(move |gap| match gap {
            Gap::Withheld { .. } => gap.absence(topic) == Absence::Withheld,
            _ => gap.is_in_the_record(),
        })
    }

    /// The word for a topic of which the record shows nothing.
    pub fn none(&self, topic: Topic) -> &'static str {
        match self.absence(topic) {
            Absence::Proven => "none",
            Absence::NotSeen => "none seen",
            Absence::Withheld => "withheld",
        }
    }
}
