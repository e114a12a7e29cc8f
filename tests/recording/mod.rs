//! Starting and ending recordings: identity, terminals, privilege, faults and guards.

mod action;
mod alerts;
mod attach;
mod disk;
mod doas;
mod enable;
mod guards;
pub mod harness;
mod kills;
mod machine;
mod privilege;
pub mod pty;
mod run;
mod socket;
mod strain;
mod terminal;
mod transcript;
