//! Withholds what a tool call read from a withheld file, although its output does not name that file.
//!
//! It goes by time, so it also covers a server that read the file for the tool. A call that merely
//! ran at the same time loses its output too.

use std::collections::{HashMap, HashSet};

use agentlog_ledger::event::Time;
use agentlog_ledger::event::text::Role;
use serde::Deserialize;

/// The start of a call that was reported only afterwards is an estimate.
const LATE_MARGIN: Time = 1_000_000_000;

#[derive(Default)]
pub struct Outputs {
    /// When a withheld file was last opened.
    last_open: Option<Time>,
    /// When each call began, or `None` if it names a withheld file itself.
    calls: HashMap<String, Option<Time>>,
    /// The stored texts whose own lines were shown.
    shown: HashSet<(String, Role)>,
}

#[derive(Deserialize)]
struct Fields {
    call: Option<String>,
    at: Option<Time>,
    role: Option<Role>,
    flag: Option<String>,
    #[serde(default)]
    late: bool,
}

impl Outputs {
    /// Takes every line in order, with whether it names a withheld path and whether the other
    /// rules show it. Returns whether it is shown after all.
    pub fn shows(
        &mut self,
        kind: &str,
        time: Time,
        line: &str,
        names_path: bool,
        is_shown: bool,
    ) -> bool {
        if !matches!(kind, "tool_call" | "tool_result" | "text") {
            if names_path && kind == "open" {
                self.last_open = self.last_open.max(Some(time));
            }
            return is_shown;
        }
        let Ok(Fields { call, at, role, flag, late }) = serde_json::from_str(line) else {
            return false;
        };
        let call = call.unwrap_or_default();
        let (is_shown, part) = match (kind, role) {
            ("tool_call", _) if flag.is_some() => return is_shown,
            ("tool_call", _) => {
                let began = at.unwrap_or(time).saturating_sub(if late { LATE_MARGIN } else { 0 });
                let known = self.calls.entry(call.clone()).or_insert(Some(began));
                *known = known.filter(|_| !names_path);
                (is_shown, Role::Input)
            }
            ("tool_result", _) => {
                let began = self.calls.get(&call).copied().unwrap_or(Some(0));
                (is_shown && began.is_some_and(|began| self.last_open < Some(began)), Role::Output)
            }
            (_, Some(Role::Instructions)) => return is_shown,
            (_, role) => {
                return is_shown && role.is_some_and(|role| self.shown.contains(&(call, role)));
            }
        };
        if flag.is_none() && is_shown {
            self.shown.insert((call, part));
        } else if flag.is_none() {
            // A result can bring a rewritten input with it.
            self.shown.remove(&(call, Role::Input));
        }
        is_shown
    }
}
