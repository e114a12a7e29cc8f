//! Chooses the lines that a bundle shows, by kind and time.

use jiff::Timestamp;

use crate::analysis::Moment;
use crate::present::timeline::is_of_kind;

#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Empty for every kind.
    pub kinds: Vec<String>,
    pub since: Option<Moment>,
    /// The first moment that is left out.
    pub until: Option<Moment>,
}

impl Filter {
    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty() && self.since.is_none() && self.until.is_none()
    }

    /// `started` is when the line's session began.
    pub fn keeps(&self, kind: &str, time: Timestamp, started: Timestamp) -> bool {
        (self.kinds.is_empty() || self.kinds.iter().any(|kept| is_of_kind(kind, kept)))
            && self.since.is_none_or(|since| since.resolve(started) <= time)
            && self.until.is_none_or(|until| time < until.resolve(started))
    }
}
