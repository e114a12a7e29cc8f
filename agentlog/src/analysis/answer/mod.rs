//! A responder's answers as data: findings, the chains behind them, the summary and the tree.
//!
//! Each takes a database of one session. Text in them is as recorded, and not yet `printable`.

mod chain;
mod coverage;
mod explanation;
mod finding;
mod passages;
pub mod rules;
pub mod steering;
pub mod story;
pub mod summary;
mod tree;

pub use chain::{Call, Chain, Prompt, Step};
pub use coverage::{Absence, Coverage, Gap, Topic};
pub use explanation::{Connection, Explanation, Target};
pub use finding::{Finding, Severity};
pub use summary::Summary;
pub use tree::Process;
