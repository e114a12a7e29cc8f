//! The user's terminal, and the pseudo-terminal that the agent gets in its place.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use agentlog_sys::channel::readable;
use rustix::process::getpgrp;
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::stdio::stdout;
use rustix::termios::{
    OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr,
    tcsetwinsize,
};

/// A job that is brought to the foreground while it runs is not told.
const BACKGROUND_CHECK: Duration = Duration::from_millis(250);

pub struct Terminal {
    outer: File,
    master: File,
    /// The outer terminal's own modes, for as long as it is raw.
    saved: Mutex<Option<Termios>>,
}

impl Terminal {
    /// Also returns the agent's end, with the modes and the size of the user's.
    pub fn open() -> io::Result<(Self, OwnedFd)> {
        let outer = File::from(stdout().try_clone_to_owned()?);
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let master = openpt(flags)?;
        unlockpt(&master)?;
        let inner = ioctl_tiocgptpeer(&master, flags)?;
        // A background job would find the modes of the shell's line editor.
        if is_foreground(&outer) {
            tcsetattr(&inner, OptionalActions::Now, &tcgetattr(&outer)?)?;
        }
        // An agent that reads no input must not be able to hold up the launcher's end.
        rustix::io::ioctl_fionbio(&master, true)?;
        let terminal = Self { outer, master: master.into(), saved: Mutex::new(None) };
        terminal.copy_size();
        Ok((terminal, inner))
    }

    pub fn master(&self) -> io::Result<File> {
        self.master.try_clone()
    }

    /// Returns the columns and the rows.
    pub fn copy_size(&self) -> Option<(u16, u16)> {
        let size = tcgetwinsize(&self.outer).ok()?;
        tcsetwinsize(&self.master, size).ok()?;
        Some((size.ws_col, size.ws_row))
    }

    /// Makes the outer terminal raw if this job is in the foreground, and says whether it is.
    pub fn take_over(&self) -> bool {
        let mut saved = self.saved();
        let is_foreground = is_foreground(&self.outer);
        if is_foreground
            && saved.is_none()
            && let Ok(modes) = tcgetattr(&self.outer)
        {
            self.pass_typed_ahead(&modes);
            let mut raw = modes.clone();
            raw.make_raw();
            *saved = tcsetattr(&self.outer, OptionalActions::Now, &raw).ok().map(|()| modes);
        }
        is_foreground
    }

    /// An end of file that was typed ahead would turn into a zero byte in raw mode.
    fn pass_typed_ahead(&self, modes: &Termios) {
        let is_waiting = || readable([Some(self.outer.as_fd())], Some(Duration::ZERO));
        let mut line = [0; 4096];
        while is_waiting().is_ok_and(|[waiting]| waiting) {
            let Ok(length) = (&self.outer).read(&mut line) else { return };
            if length == 0 {
                let _ = (&self.master).write(&[modes.special_codes[SpecialCodeIndex::VEOF]]);
                return;
            }
            let _ = (&self.master).write(&line[..length]);
        }
    }

    /// Restores the outer terminal's modes while `borrower` runs.
    pub fn lend(&self, borrower: impl FnOnce()) {
        let mut saved = self.saved();
        if let Some(modes) = saved.take() {
            let _ = tcsetattr(&self.outer, OptionalActions::Drain, &modes);
        }
        borrower();
        drop(saved);
        self.take_over();
    }

    /// Copies what is typed to the agent, and to nowhere else.
    pub fn pass_keys(&self, agent_ended: &PipeReader) {
        let mut keys = Vec::new();
        loop {
            let is_listening = keys.is_empty() && self.take_over();
            let timeout = match keys.is_empty() {
                true => (!is_listening).then_some(BACKGROUND_CHECK),
                false => Some(Duration::from_millis(2)),
            };
            let sources = [is_listening.then(|| self.outer.as_fd()), Some(agent_ended.as_fd())];
            let Ok([has_keys, false]) = readable(sources, timeout) else { return };
            if has_keys && self.take_over() {
                let mut typed = [0; 4096];
                match (&self.outer).read(&mut typed) {
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                    Ok(0) | Err(_) => return,
                    Ok(length) => keys.extend_from_slice(&typed[..length]),
                }
            }
            if !keys.is_empty() {
                keys.drain(..(&self.master).write(&keys).unwrap_or(0));
            }
        }
    }

    fn saved(&self) -> MutexGuard<'_, Option<Termios>> {
        self.saved.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A terminal that does not control this process has no background.
fn is_foreground(terminal: &File) -> bool {
    tcgetpgrp(terminal).map_or(true, |group| group == getpgrp())
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Some(modes) = self.saved().take() {
            let _ = tcsetattr(&self.outer, OptionalActions::Drain, &modes);
        }
    }
}
