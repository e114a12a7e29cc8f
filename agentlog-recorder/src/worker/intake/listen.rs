//! Serves the hook socket and the OTLP receiver, off the thread that drains the kernel's events.
//!
//! Connections, sizes and waiting time are all bounded, and a full queue makes senders wait.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use agentlog_agents::Agent;
use agentlog_agents::client::{MAX_MESSAGE, Receipt};
use agentlog_agents::messages::{self, Report};
use agentlog_agents::places::Places;
use agentlog_agents::reader::Reader;
use agentlog_ledger::event::Time;
use agentlog_ledger::event::claim::Channel;
use agentlog_patterns::scrub::Scrubber;
use agentlog_sys::clock::Clock;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::worker::secrets::Horizon;

pub const MAX_CONNECTIONS: usize = 32;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Message {
    pub peer: Peer,
    pub channel: Channel,
    pub received: Time,
    /// The sender believes that it is in this session, and is not just trying each one.
    pub sure: bool,
    /// Or why the message is discarded.
    pub reports: Result<Vec<Report>, &'static str>,
    pub receipt: Option<oneshot::Sender<Receipt>>,
}

#[derive(Clone, Copy)]
pub enum Peer {
    Process { pid: Option<u32>, uid: u32 },
    Port(u16),
}

pub struct Server {
    pub scrubber: Arc<Scrubber>,
    pub horizon: Horizon,
    pub places: Places,
    pub clock: Clock,
    pub redirect: Option<HeaderValue>,
    pub queue: mpsc::Sender<Message>,
    /// A permit for each connection in progress, of either kind.
    pub connections: Arc<Semaphore>,
}

impl Server {
    pub async fn serve_hooks(self: Arc<Self>, listener: UnixListener) {
        loop {
            let accepted = listener.accept().await;
            self.spawn(accepted.map(|(stream, _)| self.clone().hook(stream))).await;
        }
    }

    pub async fn serve_otlp(self: Arc<Self>, listener: TcpListener) {
        loop {
            let accepted = listener.accept().await;
            self.spawn(accepted.map(|(stream, peer)| self.clone().http(stream, peer.port()))).await;
        }
    }

    async fn spawn(
        &self,
        connection: io::Result<impl Future<Output = Option<()>> + Send + 'static>,
    ) {
        let Ok(connection) = connection else {
            // Out of descriptors, most likely, which trying again at once would not cure.
            return tokio::time::sleep(Duration::from_millis(50)).await;
        };
        let permit = self.connections.clone().acquire_owned().await;
        tokio::spawn(async move {
            let _ = tokio::time::timeout(PATIENCE, connection).await;
            drop(permit);
        });
    }

    fn reader(&self) -> Reader<'_> {
        messages::reader(&self.scrubber, self.places.roots())
    }

    async fn hook(self: Arc<Self>, mut stream: UnixStream) -> Option<()> {
        let received = self.clock.now();
        let peer = stream.peer_cred().ok()?;
        let pid = peer.pid().and_then(|pid| u32::try_from(pid).ok()).filter(|pid| *pid != 0);
        let mut bytes = Vec::new();
        (&mut stream).take(MAX_MESSAGE as u64 + 64).read_to_end(&mut bytes).await.ok()?;
        self.horizon.catch_up().await;

        let (heading, payload) = bytes.split_at(memchr::memchr(b'\n', &bytes).unwrap_or(0));
        let mut words = str::from_utf8(heading).unwrap_or("").split(' ');
        let channel = if words.next() == Some("grant") { Channel::Grant } else { Channel::Hook };
        let agent = words.next().and_then(Agent::find);
        let sure = words.next() != Some("false");
        let read = || {
            let json = payload.get(1..)?;
            let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
            messages::hook(agent?, &serde_json::from_slice(json).ok()?, self.reader())
        };
        let reports = if payload.len() > MAX_MESSAGE + 1 {
            Err("oversized")
        } else {
            read().ok_or("malformed")
        };
        drop(bytes);

        // Only `grant` waits for an answer.
        let (sender, answer) = oneshot::channel();
        let receipt = (channel == Channel::Grant).then_some(sender);
        let peer = Peer::Process { pid, uid: peer.uid() };
        self.queue.send(Message { peer, channel, received, sure, reports, receipt }).await.ok()?;
        if channel == Channel::Grant {
            stream.write_u8(answer.await.ok()? as u8).await.ok()?;
        }
        Some(())
    }

    async fn http(self: Arc<Self>, stream: TcpStream, port: u16) -> Option<()> {
        let service = service_fn(async |request| io::Result::Ok(self.export(request, port).await));
        // One request a connection, so that each has a recorded connect to name its sender.
        let mut builder = http1::Builder::new();
        let served =
            builder.keep_alive(false).serve_connection(TokioIo::new(stream), service).await;
        if served.is_err_and(|error| error.is_parse()) {
            self.enqueue(port, Err("malformed")).await;
        }
        Some(())
    }

    async fn export(&self, request: Request<Incoming>, port: u16) -> Response<String> {
        let is_logs = request.method() == Method::POST && request.uri().path() == "/v1/logs";
        let body = Limited::new(request.into_body(), MAX_MESSAGE).collect().await;
        self.horizon.catch_up().await;
        let reports = match body {
            // Metrics and traces come to the same address, and say nothing that is needed.
            _ if !is_logs => Ok(Vec::new()),
            Ok(body) => messages::telemetry(&body.to_bytes(), self.reader()).ok_or("malformed"),
            Err(error) if error.is::<LengthLimitError>() => Err("oversized"),
            Err(_) => Err("malformed"),
        };
        let mut response = Response::new("{}".to_owned());
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(collector) = &self.redirect {
            *response.status_mut() = StatusCode::TEMPORARY_REDIRECT;
            response.headers_mut().insert(LOCATION, collector.clone());
        } else if reports.is_err() {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
        self.enqueue(port, reports).await;
        response
    }

    async fn enqueue(&self, port: u16, reports: Result<Vec<Report>, &'static str>) {
        let (peer, channel, received) = (Peer::Port(port), Channel::Otlp, self.clock.now());
        // This fails only once the recording is over.
        let _ = self
            .queue
            .send(Message { peer, channel, received, sure: true, reports, receipt: None })
            .await;
    }
}
