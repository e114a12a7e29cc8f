//! Starts the programs that send a session's alerts and fetch its timestamps, and hears from them.
//!
//! They load DuckDB and TLS, so they are other programs, with no privilege. Their uid is not the
//! agent's, which therefore cannot signal them.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, iter, thread};

use agentlog_ledger::Id;
use agentlog_ledger::event::session::Warning;
use agentlog_ledger::store::{AlertSink, COMPANIONS, StoreWriter, layout};
use agentlog_sys::channel::Channel;
use agentlog_sys::credentials::Identity;
use anyhow::{Context, Result, ensure};

use super::anchor_delivery::bare_command;
use crate::protocol::Errand;

/// So that a companion that has gone wrong cannot fill the ledger.
const MOST_WARNINGS: usize = 200;
/// A desktop's bus admits its own user alone, so this runs as that user.
const COURIER: &str = r#"while IFS= read -r title && IFS= read -r body; do
    notify-send --app-name=agentlog --urgency=critical -- "$title" "$body" </dev/null >/dev/null 2>&1
    echo $?
done"#;

pub struct Companion {
    /// Disconnects when the program has ended.
    warnings: Receiver<Warning>,
}

/// A companion that has been started, and to which nobody listens yet.
pub struct Started {
    /// What stops if it fails: `alerts` or `timestamps`.
    job: &'static str,
    running: Result<(Child, Channel)>,
}

/// Use it while this process may still change its uid.
pub struct Starter<'a> {
    pub store: &'a StoreWriter,
    pub session: Id,
    /// Whom the agent runs as.
    pub user: Identity,
    pub is_called_by_root: bool,
}

impl Starter<'_> {
    pub fn alerts(&self) -> Option<Started> {
        let sinks = Some(self.store.settings().alerts.clone()).filter(|it| !it.is_empty())?;
        let start = || {
            let has_desktop = sinks.iter().any(|it| matches!(it, AlertSink::Desktop));
            let courier = has_desktop.then(|| courier(&self.user)).transpose()?;
            let (store, is_roots) = (self.store.path().into(), self.user.uid == 0);
            let errand = Errand::Alerts { store, session: self.session, sinks, is_roots };
            self.start(&errand, courier).map(|(child, _, reports)| (child, reports))
        };
        Some(Started { job: "alerts", running: start() })
    }

    /// Also gives the channel that takes the anchors.
    pub fn timestamps(&self) -> (Option<Started>, Option<Channel>) {
        let Some(authority) = self.store.settings().authority.clone() else { return (None, None) };
        let mut anchors = None;
        let running = self.store.create_file(self.session, layout::TIMESTAMPS).and_then(|file| {
            let (child, orders, reports) =
                self.start(&Errand::Timestamps { authority }, Some(file.into()))?;
            anchors = Some(orders);
            Ok((child, reports))
        });
        (Some(Started { job: "timestamps", running }), anchors)
    }

    fn start(
        &self,
        errand: &Errand,
        descriptor: Option<OwnedFd>,
    ) -> Result<(Child, Channel, Channel)> {
        let ((orders, input), (reports, output)) = (UnixStream::pair()?, UnixStream::pair()?);
        let program = env::current_exe()?.with_file_name("agentlog");
        let mut command = bare_command(&program);
        command.arg("companion").stdin(OwnedFd::from(input)).stdout(OwnedFd::from(output));
        let uid = if self.user.uid == COMPANIONS { COMPANIONS - 1 } else { COMPANIONS };
        let identity = Identity { uid, gid: COMPANIONS, groups: Vec::new() };
        // Root has just run this very program, which may lie where only root can load it.
        match self.is_called_by_root {
            true => identity.apply_to_reader(&mut command),
            false => identity.apply_to(&mut command),
        }
        let child = command.spawn().with_context(|| {
            format!("cannot start {} as uid {uid}; install it for all users", program.display())
        })?;
        let orders = Channel::from(orders);
        orders.set_patience(Duration::from_secs(1))?;
        orders.send_with(errand, descriptor.as_ref().map(AsFd::as_fd).as_slice())?;
        Ok((child, orders, reports.into()))
    }
}

/// It ends when its socket closes.
fn courier(user: &Identity) -> io::Result<OwnedFd> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = bare_command("/bin/sh");
    command.args(["-c", COURIER]).stderr(Stdio::null());
    command.env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path=/run/user/{}/bus", user.uid));
    command.stdin(OwnedFd::from(theirs.try_clone()?)).stdout(OwnedFd::from(theirs));
    user.apply_to(&mut command);
    command.spawn().map(|_| ours.into())
}

impl Started {
    /// This starts a thread, so call it after giving up capabilities.
    pub fn listen(self) -> Companion {
        let (report, warnings) = mpsc::channel();
        thread::spawn(move || {
            let ended = self.running.and_then(|(mut child, reports)| {
                let sent = iter::from_fn(|| reports.receive().ok().flatten());
                sent.enumerate()
                    .filter(|(at, _)| *at < MOST_WARNINGS)
                    .for_each(|(_, warning)| drop(report.send(warning)));
                let status = child.wait()?;
                ensure!(
                    status.success(),
                    "the program for them ended ({status}); see recorder.log"
                );
                Ok(())
            });
            if let Err(error) = ended {
                let message = format!("{} have stopped: {error:#}", self.job);
                let _ = report.send(Warning { code: "companion_failed".into(), message });
            }
        });
        Companion { warnings }
    }
}

impl Companion {
    /// What it has said since the last call, and says within `patience` unless it ends first.
    pub fn warnings(&self, patience: Duration) -> impl Iterator<Item = Warning> {
        let deadline = Instant::now() + patience;
        iter::from_fn(move || {
            self.warnings.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()
        })
    }
}
