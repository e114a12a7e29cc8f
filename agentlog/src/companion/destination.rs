//! Puts an alert into the form that each kind of destination takes, and hands it over.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::{UnixDatagram, UnixStream};
use std::process::Command;

use agentlog_ledger::store::AlertSink;
use agentlog_sys::process::feed;
use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::alert::Alert;
use super::outbox::Recipient;
use super::web::{self, TIMEOUT};

const JOURNAL: &str = "/run/systemd/journal/socket";

pub struct Destination {
    pub sink: AlertSink,
    /// Its place in the settings, if there are several.
    pub number: Option<usize>,
    /// The way to the user's desktop.
    pub courier: Option<UnixStream>,
}

impl Recipient for Destination {
    type Item = Alert;
    const NOUN: &str = "alert";
    const CODES: [&str; 2] = ["alert_failed", "alert_recovered"];

    fn name(&self) -> String {
        let kind = match self.sink {
            AlertSink::Webhook(_) => "the webhook",
            AlertSink::Slack(_) => "Slack",
            AlertSink::Command { .. } => "the command",
            AlertSink::Journal => "the journal",
            AlertSink::Desktop => "the desktop",
        };
        self.number.map_or(kind.into(), |number| format!("{kind} (destination {number})"))
    }

    fn deliver(&mut self, alert: &Alert) -> Result<()> {
        let post = |url, body: Value| web::post(url, "application/json", body.to_string().into());
        match &self.sink {
            AlertSink::Webhook(url) => post(url, json!(alert)).map(drop),
            AlertSink::Slack(url) => post(url, for_slack(alert)).map(drop),
            AlertSink::Command { program, arguments } => run(program, arguments, alert),
            AlertSink::Journal => log(alert).context("cannot write to systemd's journal"),
            AlertSink::Desktop => notify(self.courier.as_ref().context("it is set twice")?, alert),
        }
    }
}

/// In `plain_text`, recorded text cannot mention anyone or become a link that Slack would fetch.
fn for_slack(alert: &Alert) -> Value {
    let section = |text: String| json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } });
    let blocks = [alert.title()].into_iter().chain(alert.lines()).map(section);
    json!({
        "text": without_markup(&alert.title()),
        "blocks": Vec::from_iter(blocks),
        "unfurl_links": false,
        "unfurl_media": false,
    })
}

fn without_markup(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn run(program: &str, arguments: &[String], alert: &Alert) -> Result<()> {
    let mut command = Command::new(program);
    command.args(arguments);
    let status = feed(command, format!("{}\n", json!(alert)).as_bytes(), TIMEOUT)
        .context("cannot start it")?
        .with_context(|| format!("it took over {} seconds", TIMEOUT.as_secs()))?;
    ensure!(status.success(), "it failed ({status})");
    Ok(())
}

/// In the journal's own protocol. No text of an alert holds a line break.
fn log(alert: &Alert) -> Result<()> {
    let message = format!("{}: {}", alert.title(), alert.lines().join(". "));
    let mut entry = format!("MESSAGE={message}\nPRIORITY=2\nSYSLOG_IDENTIFIER=agentlog\n");
    for (name, value) in json!(alert).as_object().into_iter().flatten() {
        let text = value.as_str().map(String::from).or(value.as_u64().map(|it| it.to_string()));
        entry.extend(text.map(|text| format!("AGENTLOG_{}={text}\n", name.to_uppercase())));
    }
    let socket = UnixDatagram::unbound()?;
    socket.set_write_timeout(Some(TIMEOUT))?;
    socket.send_to(entry.as_bytes(), JOURNAL)?;
    Ok(())
}

fn notify(mut courier: &UnixStream, alert: &Alert) -> Result<()> {
    // `notify-send` expands escapes in the body, and the desktop reads markup in it.
    let lines = alert.lines().into_iter().map(|it| without_markup(&it).replace('\\', r"\\"));
    let mut status = String::new();
    (courier.set_read_timeout(Some(TIMEOUT)))
        .and_then(|()| courier.set_write_timeout(Some(TIMEOUT)))
        .and_then(|()| {
            writeln!(courier, "{}\n{}", alert.title(), Vec::from_iter(lines).join(r"\n"))
        })
        .and_then(|()| BufReader::new(courier.take(16)).read_line(&mut status))
        .context("the process that shows them does not answer")?;
    match status.trim() {
        "0" => Ok(()),
        "" => bail!("the process that shows them was killed"),
        "127" => bail!("notify-send is not installed"),
        _ => bail!("notify-send cannot reach a desktop of the session's user"),
    }
}
