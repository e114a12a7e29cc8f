//! Sets an agent up to report, however it is started.
//!
//! A command that is an agent is wired at once (`recognise`, `recording`). Any other may launch
//! one, so it gets an environment in which that agent is wired as it starts (`launcher`).

pub mod launcher;
pub mod recognise;
pub mod recording;
