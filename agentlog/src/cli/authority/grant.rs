//! `agentlog grant`: a harness's way to report a permission, and to learn that it was sealed.

use std::process::ExitCode;

use agentlog_agents::client::{self, Receipt};
use agentlog_agents::policy;
use agentlog_ledger::event::authority::{Effect, Subject};
use agentlog_ledger::event::claim::Approver;
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::SignedDuration;
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    /// What the permission is for
    kind: Subject,
    /// The path, host, command, tool or mode, as a policy would give it
    scope: String,
    /// Who decided
    #[arg(long, value_name = "WHO", default_value = "unknown")]
    approver: Approver,
    /// How long it holds, such as 90s or 1h30m [default: to the end]
    #[arg(long = "for", value_name = "TIME", conflicts_with = "revoke")]
    duration: Option<SignedDuration>,
    /// It is a prohibition
    #[arg(long)]
    deny: bool,
    /// End an earlier grant of the same kind and scope
    #[arg(long)]
    revoke: bool,
    /// Why
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        ensure!(!self.scope.trim().is_empty(), "the scope is empty; name what is granted");
        policy::check(self.kind, &self.scope).map_err(|why| anyhow!(why))?;
        let seconds = |span: SignedDuration| u32::try_from(span.as_secs()).ok().filter(|n| *n > 0);
        let seconds =
            self.duration.map(|span| seconds(span).context("--for takes a second or more"));
        let message = json!({
            "event": "grant",
            "kind": self.kind,
            "scope": self.scope,
            "effect": if self.deny { Effect::Deny } else { Effect::Allow },
            "revoke": self.revoke,
            "approver": self.approver,
            "seconds": seconds.transpose()?,
            "reason": self.reason,
            "cwd": std::env::current_dir().ok().as_deref().and_then(|cwd| cwd.to_str()),
        });
        let streams =
            client::send("grant", agentlog_agents::HARNESS.name, message.to_string().as_bytes());
        let receipts: Vec<_> = streams.into_iter().filter_map(client::receipt).collect();
        if receipts.contains(&Receipt::Sealed) {
            return Ok(ExitCode::SUCCESS);
        }
        if receipts.contains(&Receipt::InsideToolCall) {
            bail!("a tool call cannot grant anything. The attempt is in the record");
        }
        if receipts.contains(&Receipt::Discarded) {
            bail!(
                "the recorder is getting too many messages, and left this one out; send it again"
            );
        }
        bail!(
            "this process is not being recorded. Call `grant` from a harness under `agentlog run`"
        )
    }
}
