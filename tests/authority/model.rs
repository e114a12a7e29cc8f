//! A loopback HTTP server, as a scripted model or as someone's telemetry collector.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Server {
    pub url: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// `events` gets each request, head and body, and returns the event stream to answer with.
    pub fn start(events: impl Fn(&str) -> Option<String> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (seen, events) = (requests.clone(), Arc::new(events));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let (seen, events) = (seen.clone(), events.clone());
                thread::spawn(move || {
                    let request = read_request(&stream)?;
                    let answer = events(&request);
                    seen.lock().unwrap().push(request);
                    let kind =
                        if answer.is_some() { "text/event-stream" } else { "application/json" };
                    let body = answer.unwrap_or_else(|| "{}".to_owned());
                    let head = format!("content-type: {kind}\r\ncontent-length: {}", body.len());
                    write!(stream, "HTTP/1.1 200 OK\r\n{head}\r\nconnection: close\r\n\r\n{body}")
                        .ok()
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

    pub fn received(&self, parts: &[&str]) -> bool {
        let has_all = |request: &String| parts.iter().all(|part| request.contains(part));
        self.requests.lock().unwrap().iter().any(has_all)
    }
}

fn read_request(stream: &TcpStream) -> Option<String> {
    let mut reader = BufReader::new(stream);
    let mut request = String::new();
    while !request.ends_with("\r\n\r\n") {
        reader.read_line(&mut request).ok().filter(|length| *length > 0)?;
    }
    let head = request.to_lowercase();
    if let Some(length) = head.lines().find_map(|line| line.strip_prefix("content-length: ")) {
        let mut body = vec![0; length.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        request += &String::from_utf8_lossy(&body);
    } else if head.contains("chunked") {
        while !request.ends_with("\r\n0\r\n\r\n") {
            reader.read_line(&mut request).ok().filter(|length| *length > 0)?;
        }
    }
    Some(request)
}
