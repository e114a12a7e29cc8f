//! Shows on a terminal that an answer is being worked out, once that has taken a second.

use std::io::{self, IsTerminal};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;

pub const QUIET: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(100);

static STATE: Mutex<State> = Mutex::new(State { steps: Vec::new(), spinner: None });

struct State {
    /// What is under way, on any thread. The last is the newest.
    steps: Vec<String>,
    spinner: Option<ProgressBar>,
}

/// While there is one of these the spinner may be drawn, so nothing else should be printed.
pub struct Step {
    what: String,
    began: Instant,
}

/// For a command that has the terminal to itself until its answer is ready.
pub fn show() {
    let began = Instant::now();
    let tick = move || {
        let State { steps, spinner } = &mut *state();
        if let Some(step) = steps.last().filter(|_| began.elapsed() > QUIET) {
            let message = format!("{step}, {} s; Ctrl-C stops it", began.elapsed().as_secs());
            let spinner = spinner.get_or_insert_with(ProgressBar::new_spinner);
            spinner.set_message(message);
            spinner.tick();
        }
    };
    if io::stderr().is_terminal() {
        thread::spawn(move || {
            loop {
                thread::sleep(TICK);
                tick();
            }
        });
    }
}

impl Step {
    pub fn begin(what: impl Into<String>) -> Self {
        let what = what.into();
        state().steps.push(what.clone());
        Self { what, began: Instant::now() }
    }
}

impl Drop for Step {
    fn drop(&mut self) {
        tracing::debug!("{:.4} s {}", self.began.elapsed().as_secs_f64(), self.what);
        let State { steps, spinner } = &mut *state();
        if let Some(at) = steps.iter().rposition(|step| *step == self.what) {
            steps.remove(at);
        }
        if let Some(spinner) = spinner.take_if(|_| steps.is_empty()) {
            spinner.finish_and_clear();
        }
    }
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}
