//! Opens a recording with what the session starts out holding, and begins to listen.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::Arc;
use std::{fs, net};

use agentlog_agents::Agent;
use agentlog_agents::acp::{self, Dialogue};
use agentlog_agents::client;
use agentlog_agents::inherited;
use agentlog_agents::places::{Environment, Places};
use agentlog_agents::plan::{self, Plan};
use agentlog_ledger::event::authority::{Inherited, Policy};
use agentlog_ledger::event::claim::{self, Channel};
use agentlog_ledger::text::{from_bytes, from_os};
use anyhow::{Context as _, Result};
use tokio::sync::{Semaphore, mpsc};

use super::editor;
use super::lineage::Lineage;
use super::listen::{MAX_CONNECTIONS, Server};
use super::seal::Intake;
use super::settings_watch::{self, SettingsWatch};
use crate::worker::contents::Texts;
use crate::worker::{Context, Lines};

const QUEUE: usize = 256;

pub fn start(
    plan: Plan,
    mut listeners: Vec<OwnedFd>,
    by_path: Option<UnixListener>,
    context: &Context,
    lines: &mut Lines,
) -> Result<Intake> {
    let scrubber = &context.scrubber;
    let (places, inherited) = match plan.places {
        Some(places) => (places, plan.inherited),
        None => survey_attached(context),
    };
    if let Some(inherited) = inherited {
        lines.seal(0, None, &inherited);
    }
    if let Some(policy) = plan.policy {
        let text = scrubber.text(&policy.text).into_owned();
        lines.seal(
            0,
            None,
            &Policy { text, rules: settings_watch::scrubbed(policy.rules, scrubber), ..policy },
        );
    }
    let mut watch = SettingsWatch::new(places.clone(), scrubber.clone(), context.is_contained);
    let agent = plan.agent.as_deref().and_then(Agent::find);
    if let Some(agent) = agent {
        watch.include(agent, true, 0, lines);
        watch.seal_arguments(agent, plan.arguments.as_deref().unwrap_or_default(), None, lines);
    }
    let is_launcher = plan.arguments.is_none();

    let (sender, queue) = mpsc::channel(QUEUE);
    let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    let server = Arc::new(Server {
        scrubber: scrubber.clone(),
        horizon: context.horizon.clone(),
        places,
        clock: context.clock,
        queue: sender,
        connections: connections.clone(),
    });
    if let Some(feed) = listeners.pop_if(|_| plan.wired.contains(&Channel::Acp)) {
        let _in_runtime = context.runtime.enter();
        let feed = UnixStream::from(feed);
        feed.set_nonblocking(true)?;
        let dialogue = Dialogue::new(agent.unwrap_or(&acp::AGENT));
        tokio::spawn(editor::serve(server.clone(), feed.try_into()?, dialogue));
    }
    let mut sockets = Vec::new();
    if let Some(listener) = by_path {
        let _in_runtime = context.runtime.enter();
        sockets.extend(listener.local_addr()?.as_pathname().map(from_os));
        tokio::spawn(server.clone().serve_hooks(listener.try_into()?));
    }
    let (socket, port) =
        serve(server, listeners, context).context("cannot listen for the agent's messages")?;
    sockets.push(socket.clone());
    let lineage = Lineage::new(sockets, port);
    let Plan { wired, headless, .. } = plan;
    lines.seal(
        0,
        None,
        &claim::Intake { agent: agent.map(|it| it.name.into()), wired, socket, port, headless },
    );
    let (clock, state) = (context.clock, Default::default());
    Ok(Intake {
        clock,
        queue,
        connections,
        lineage,
        watch,
        texts: Texts::start(context).context("cannot store the tools' texts")?,
        no_terminal: headless,
        is_launcher,
        state,
    })
}

/// Returns the hook socket's name, and the receiver's port if there is one.
fn serve(
    server: Arc<Server>,
    listeners: Vec<OwnedFd>,
    context: &Context,
) -> Result<(String, Option<u16>)> {
    let _in_runtime = context.runtime.enter();
    let mut listeners = listeners.into_iter();
    let hooks = listeners
        .next()
        .map_or_else(|| client::bind_hooks(context.agent_pid), |fd| Ok(UnixListener::from(fd)))?;
    let socket =
        format!("@{}", from_bytes(hooks.local_addr()?.as_abstract_name().unwrap_or_default()));
    hooks.set_nonblocking(true)?;
    tokio::spawn(server.clone().serve_hooks(hooks.try_into()?));

    let Some(receiver) = listeners.next().map(net::TcpListener::from) else {
        return Ok((socket, None));
    };
    let port = receiver.local_addr()?.port();
    receiver.set_nonblocking(true)?;
    tokio::spawn(server.serve_otlp(receiver.try_into()?));
    Ok((socket, Some(port)))
}

/// `attach` has no held process to ask, so this looks from outside, as far as it is allowed to.
fn survey_attached(context: &Context) -> (Places, Option<Inherited>) {
    let process = Path::new("/proc").join(context.agent_pid.to_string());
    let block = fs::read(process.join("environ")).unwrap_or_default();
    let variable = |entry: &[u8]| {
        let (name, value) = entry.split_at(memchr::memchr(b'=', entry)?);
        Some((OsString::from_vec(name.into()), OsString::from_vec(value[1..].into())))
    };
    let environment: Environment = block.split(|byte| *byte == 0).filter_map(variable).collect();
    let mut with_home = environment.clone();
    with_home.extend(context.user.home.as_ref().map(|home| ("HOME".into(), home.into())));
    let places = plan::places(&with_home, context.cwd.clone());
    let inherited =
        process.exists().then(|| inherited::survey(&process, &environment, places.roots()));
    (places, inherited)
}
