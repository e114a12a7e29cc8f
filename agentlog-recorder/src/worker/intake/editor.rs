//! Reads what passes between an editor and its agent, and keeps that from repeating the hooks.
//!
//! The launcher sends the lines on a socket that nothing in the session has, so no tool call can
//! make up an answer of the editor's.

use std::sync::Arc;

use agentlog_agents::acp::{self, Dialogue, MAX_ENTRY};
use agentlog_agents::messages::{self, Report};
use agentlog_agents::reader::Said;
use agentlog_ledger::event::claim::Channel;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::UnixStream;

use super::listen::{Message, Peer, Server};
use crate::worker::Lines;

pub async fn serve(server: Arc<Server>, feed: UnixStream, mut dialogue: Dialogue) -> Option<()> {
    // The recording waits a moment for whoever holds one of these.
    let _permit = server.connections.acquire().await.ok()?;
    let mut feed = BufReader::new(feed);
    loop {
        let mut entry = Vec::new();
        let read = (&mut feed).take(MAX_ENTRY as u64).read_until(b'\n', &mut entry).await;
        read.ok().filter(|length| *length > 0)?;
        let reader = messages::reader(&server.scrubber, server.places.roots());
        let reports = messages::editor(&mut dialogue, &entry, reader);
        if !reports.as_ref().is_ok_and(Vec::is_empty) {
            let (peer, channel, received) = (Peer::Relay, Channel::Acp, server.clock.now());
            let message = Message { peer, channel, received, sure: true, reports, receipt: None };
            server.queue.send(message).await.ok()?;
        }
    }
}

/// Which of the two that tell of each call is heard: the protocol, or the agent's own reports.
#[derive(Default)]
pub struct Sources {
    /// An editor has opened a conversation, so a person can be there without a terminal.
    pub has_editor: bool,
    /// An agent whose own reports say more than the protocol has been heard from.
    reports_itself: bool,
    warned: bool,
}

impl Sources {
    pub fn is_repeat(&mut self, report: &Report, channel: Channel) -> bool {
        let is_protocol = channel == Channel::Acp;
        self.has_editor |= is_protocol;
        self.reports_itself |= channel == Channel::Hook && report.agent.editor.reports_itself;
        self.has_editor
            && match &report.said {
                Said::Grant(_) => false,
                Said::Prompt(_) => !is_protocol,
                Said::Notice(notice) => {
                    !is_protocol && matches!(&*notice.event, "start" | "turn_end")
                }
                _ => is_protocol == self.reports_itself,
            }
    }

    pub fn warn_of_editors_work(&mut self, said: &Said, lines: &mut Lines) {
        let is_work = matches!(said, Said::Notice(notice) if acp::is_editors_work(notice));
        if is_work && !std::mem::replace(&mut self.warned, true) {
            lines.warn(
                "editor_work",
                "the agent has the editor read or write files or run commands for it. The editor \
                 is outside the recording, so only the requests are recorded, and not their effects",
            );
        }
    }
}
