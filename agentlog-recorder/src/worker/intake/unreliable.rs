//! What is done with the parts of a report that cannot be taken at their word.

use agentlog_agents::reader::{End, Said};
use agentlog_agents::{Agent, Approvals};
use agentlog_ledger::event::claim::{
    About, Approver, Ask, Basis, Call, CallResult, Decision, Grant, Prompt, Statement,
};

/// For a headless run: agents say "user" of decisions that no person made.
pub fn remove_person(said: &mut Said, agent: &'static Agent) {
    match said {
        Said::Grant(grant) if grant.approver == Approver::User => {
            grant.approver = Approver::Unknown
        }
        Said::Outcome { decision: Some(decision), .. } if decision.approver == Approver::User => {
            (decision.approver, decision.basis) = match agent.reports.approvals {
                Approvals::Exact => (Approver::Automatic, Basis::Inferred),
                _ => (Approver::Unknown, Basis::Unknown),
            };
        }
        _ => {}
    }
}

/// A flagged report is kept as it came, and is paired with nothing.
pub fn unpaired(said: Said) -> Statement {
    let about =
        |call: Call| About { call: Some(call.call).filter(|id| !id.is_empty()), ambiguous: false };
    match said {
        Said::Notice(notice) => Statement::Notice(notice),
        Said::Prompt(prompt) => Statement::Prompt(Prompt { prompt }),
        Said::Mode(rule) => Statement::Grant(Grant { rules: vec![rule], ..Grant::default() }),
        Said::Grant(grant) => Statement::Grant(grant),
        Said::Call(call) => Statement::Call(call),
        Said::Ask { call, reason } => {
            Statement::Ask(Ask { about: about(call), reason, headless: false })
        }
        Said::Unrun { call, decision, end } => {
            unpaired(Said::Outcome { call, decision, end: Some(end) })
        }
        Said::Outcome { call, decision: Some(decision), .. } => {
            Statement::Decision(Decision { about: about(call), ..decision })
        }
        Said::Outcome { call, end, .. } => {
            let End { output, failed, .. } = end.unwrap_or_default();
            Statement::Result(CallResult {
                about: about(call),
                output,
                failed,
                ..CallResult::default()
            })
        }
    }
}
