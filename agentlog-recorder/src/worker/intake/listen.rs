//! Serves the hook socket and the OTLP receiver, off the thread that drains the kernel's events.
//!
//! Connections, sizes and waiting time are all bounded, and a full queue makes senders wait.
//! A connection that stalls holds up no other, and each one that is cut off is counted.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use agentlog_agents::client::{MAX_MESSAGE, Receipt};
use agentlog_agents::messages::{self, Report};
use agentlog_agents::places::Places;
use agentlog_agents::reader::Reader;
use agentlog_agents::{Agent, REDIRECT_QUERY, gunzip};
use agentlog_ledger::event::Time;
use agentlog_ledger::event::claim::Channel;
use agentlog_patterns::scrub::Scrubber;
use agentlog_sys::clock::Clock;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderValue, LOCATION};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UnixListener, UnixStream};
use tokio::sync::{Semaphore, mpsc, oneshot};

use crate::worker::secrets::Horizon;

/// Half are the hook socket's, and half the receiver's.
pub const MAX_CONNECTIONS: usize = 256;
/// Why a message that never came whole is discarded.
pub const UNFINISHED: &str = "unfinished";
/// Only so many of a listener's messages may be over `SMALL` bytes at once, which bounds memory.
const MAX_LARGE: usize = 16;
const SMALL: usize = 256 << 10;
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
    Process {
        pid: Option<u32>,
        uid: u32,
    },
    Port(u16),
    /// The launcher, which passes on what the agent and its editor say.
    Relay,
}

pub struct Server {
    pub scrubber: Arc<Scrubber>,
    pub horizon: Horizon,
    pub places: Places,
    pub clock: Clock,
    pub queue: mpsc::Sender<Message>,
    /// A permit for each connection in progress, of either kind.
    pub connections: Arc<Semaphore>,
}

/// One listener's connections.
struct Room {
    /// Oldest first. Dropping one cuts its connection off.
    seats: VecDeque<oneshot::Sender<()>>,
    large: Arc<Semaphore>,
}

/// A connection's place in a [`Room`].
struct Seat {
    given_away: oneshot::Receiver<()>,
    large: Arc<Semaphore>,
}

impl Room {
    fn new() -> Self {
        Self { seats: VecDeque::new(), large: Arc::new(Semaphore::new(MAX_LARGE)) }
    }

    /// An agent sends as soon as it has connected, so the one that has waited longest makes way.
    fn admit(&mut self) -> Seat {
        self.seats.retain(|seat| !seat.is_closed());
        if self.seats.len() >= MAX_CONNECTIONS / 2 {
            self.seats.pop_front();
        }
        let (seat, given_away) = oneshot::channel();
        self.seats.push_back(seat);
        Seat { given_away, large: self.large.clone() }
    }
}

impl Seat {
    /// `None` if the work was cut off.
    async fn hold<T>(self, work: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            biased;
            done = tokio::time::timeout(PATIENCE, work) => done.ok(),
            _ = self.given_away => None,
        }
    }
}

impl Server {
    pub async fn serve_hooks(self: Arc<Self>, listener: UnixListener) {
        let mut room = Room::new();
        loop {
            let accepted = listener.accept().await;
            self.spawn(accepted.map(|(stream, _)| self.clone().hook(stream, room.admit()))).await;
        }
    }

    pub async fn serve_otlp(self: Arc<Self>, listener: TcpListener) {
        let mut room = Room::new();
        loop {
            let accepted = listener.accept().await;
            let serve = |(stream, peer): (_, SocketAddr)| {
                self.clone().http(stream, peer.port(), room.admit())
            };
            self.spawn(accepted.map(serve)).await;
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
            connection.await;
            drop(permit);
        });
        // In a burst, each connection is read before the next can take its seat.
        tokio::task::yield_now().await;
    }

    fn reader(&self) -> Reader<'_> {
        messages::reader(&self.scrubber, self.places.roots())
    }

    async fn hook(self: Arc<Self>, mut stream: UnixStream, seat: Seat) -> Option<()> {
        let received = self.clock.now();
        let peer = stream.peer_cred().ok()?;
        let pid = peer.pid().and_then(|pid| u32::try_from(pid).ok()).filter(|pid| *pid != 0);
        let mut bytes = Vec::new();
        let large = seat.large.clone();
        let is_whole =
            seat.hold(receive(&mut stream, &mut bytes, &large)).await.is_some_and(|it| it.is_ok());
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
        let reports = if !is_whole {
            Err(UNFINISHED)
        } else if payload.len() > MAX_MESSAGE + 1 {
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

    async fn http(self: Arc<Self>, stream: TcpStream, port: u16, seat: Seat) -> Option<()> {
        let large = seat.large.clone();
        let service =
            service_fn(async |request| io::Result::Ok(self.export(request, port, &large).await));
        // One request a connection, so that each has a recorded connect to name its sender.
        let mut builder = http1::Builder::new();
        let serve = builder.keep_alive(false).serve_connection(TokioIo::new(stream), service);
        match seat.hold(serve).await {
            None => self.enqueue(port, Err(UNFINISHED)).await,
            Some(Err(error)) if error.is_parse() => self.enqueue(port, Err("malformed")).await,
            Some(_) => {}
        }
        Some(())
    }

    async fn export(
        &self,
        request: Request<Incoming>,
        port: u16,
        large: &Semaphore,
    ) -> Response<String> {
        let is_logs = request.method() == Method::POST && request.uri().path() == "/v1/logs";
        let collector = request.uri().query().and_then(|query| query.strip_prefix(REDIRECT_QUERY));
        let collector = collector.and_then(|url| HeaderValue::from_str(url).ok());
        let is_gzip = request.headers().get(CONTENT_ENCODING).is_some_and(|it| it == "gzip");
        let body = collect(request.into_body(), large).await;
        self.horizon.catch_up().await;
        let reports = match body {
            // Metrics and traces come to the same address, and say nothing that is needed.
            _ if !is_logs => Ok(Vec::new()),
            body => body.and_then(|body| self.telemetry(&body, is_gzip)),
        };
        let mut response = Response::new("{}".to_owned());
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if let Some(collector) = collector {
            *response.status_mut() = StatusCode::TEMPORARY_REDIRECT;
            response.headers_mut().insert(LOCATION, collector);
        } else if reports.is_err() {
            *response.status_mut() = StatusCode::BAD_REQUEST;
        }
        self.enqueue(port, reports).await;
        response
    }

    fn telemetry(&self, body: &[u8], is_gzip: bool) -> Result<Vec<Report>, &'static str> {
        let plain = is_gzip.then(|| gunzip(body, MAX_MESSAGE).ok_or("malformed")).transpose()?;
        match plain.as_deref().unwrap_or(body) {
            body if body.len() > MAX_MESSAGE => Err("oversized"),
            body => messages::telemetry(body, self.reader()).ok_or("malformed"),
        }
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

/// Reads a hook's message, or a little more than one may hold.
async fn receive(
    stream: &mut UnixStream,
    bytes: &mut Vec<u8>,
    large: &Semaphore,
) -> io::Result<()> {
    if stream.take(SMALL as u64).read_to_end(bytes).await? == SMALL {
        let _permit = large.acquire().await;
        stream.take((MAX_MESSAGE + 64 - SMALL) as u64).read_to_end(bytes).await?;
    }
    Ok(())
}

/// Reads a request's body, or says why it is discarded.
async fn collect(mut body: Incoming, large: &Semaphore) -> Result<Vec<u8>, &'static str> {
    let (mut bytes, mut permit) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        bytes.extend_from_slice(&frame.map_err(|_| "malformed")?.into_data().unwrap_or_default());
        if bytes.len() > MAX_MESSAGE {
            return Err("oversized");
        }
        if bytes.len() > SMALL && permit.is_none() {
            permit = Some(large.acquire().await);
        }
    }
    Ok(bytes)
}
