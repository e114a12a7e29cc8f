//! An HTTP server on the loopback device, which a test scripts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

pub struct Answer {
    pub status: u16,
    pub kind: &'static str,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn empty(status: u16) -> Self {
        Self { status, kind: "application/json", body: "{}".into() }
    }
}

impl Server {
    /// A scripted model or a telemetry collector. `events` gets each request, head and body, and
    /// returns the event stream to answer with.
    pub fn start(events: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        Self::at("127.0.0.1:0", move |head, body| {
            let stream = events(&(head.to_owned() + &String::from_utf8_lossy(body)));
            stream.map_or(Answer::empty(200), |it| Answer {
                status: 200,
                kind: "text/event-stream",
                body: it.into(),
            })
        })
    }

    /// `answer` gets the head and the body of each request.
    pub fn at(
        address: &str,
        answer: impl Fn(&str, &[u8]) -> Answer + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind(address).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (seen, answer) = (requests.clone(), Arc::new(answer));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (seen, answer) = (seen.clone(), answer.clone());
                thread::spawn(move || {
                    let (head, body) = read_request(&stream)?;
                    let Answer { status, kind, body: reply } = answer(&head, &body);
                    if status == 200 {
                        seen.lock().unwrap().push(head + &String::from_utf8_lossy(&body));
                    }
                    let head = format!(
                        "HTTP/1.1 {status} -\r\ncontent-type: {kind}\r\ncontent-length: {}\r\n\
                         connection: close\r\n\r\n",
                        reply.len()
                    );
                    stream.write_all(&[head.into_bytes(), reply].concat()).ok()
                });
            }
        });
        Self { url, requests }
    }

    /// The JSON that a request carries.
    pub fn body(request: &str) -> Option<serde_json::Value> {
        let start = request.find("\r\n\r\n")?;
        let json = &request[start + request[start..].find('{')?..];
        serde_json::Deserializer::from_str(json).into_iter().next()?.ok()
    }

    /// The requests that it did not refuse.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }

    pub fn received(&self, parts: &[&str]) -> bool {
        self.requests().iter().any(|request| parts.iter().all(|part| request.contains(part)))
    }
}

fn read_request(stream: &TcpStream) -> Option<(String, Vec<u8>)> {
    let mut reader = BufReader::new(stream);
    let (mut head, mut body) = (String::new(), Vec::new());
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|length| *length > 0)?;
    }
    let lower = head.to_lowercase();
    if let Some(length) = lower.lines().find_map(|line| line.strip_prefix("content-length: ")) {
        body.resize(length.parse().ok()?, 0);
        reader.read_exact(&mut body).ok()?;
    } else if lower.contains("chunked") {
        while !body.ends_with(b"\r\n0\r\n\r\n") && body != b"0\r\n\r\n" {
            reader.read_until(b'\n', &mut body).ok().filter(|length| *length > 0)?;
        }
    }
    Some((head, body))
}
