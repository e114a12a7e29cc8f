//! Says who answered a question that an agent put to its terminal or its editor.
//!
//! Either can be set to answer by itself, and the agent is told the same as when a person does.

use std::time::Duration;

use agentlog_ledger::event::claim::{Approver, Basis, Decision, Verdict};

/// Nobody sees a question and answers it sooner than this.
const REACTION_TIME: Duration = Duration::from_millis(300);

/// `raw` is the agent's own word for the answer.
pub fn given(decision: Verdict, raw: String, waited: Duration) -> Decision {
    let approver = if waited < REACTION_TIME { Approver::Automatic } else { Approver::User };
    Decision { decision, approver, basis: Basis::Inferred, raw, ..Decision::default() }
}

/// The call ended while its question stood, so it did not run.
pub fn never_given() -> Decision {
    Decision { decision: Verdict::Refused, raw: "unanswered".into(), ..Decision::default() }
}

/// A decision that the agent says that it made without asking.
pub fn unasked(decision: Verdict, approver: Approver, raw: &str) -> Decision {
    Decision { decision, approver, basis: Basis::Reported, raw: raw.into(), ..Decision::default() }
}
