//! As much of S3 as an export uses, on loopback. `locked.rs` uses a real server.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

#[derive(Default)]
pub struct State {
    /// By the path of their URL.
    pub objects: BTreeMap<String, Vec<u8>>,
    pub writes: usize,
    /// A write to a path that holds this is refused.
    pub refused: Option<&'static str>,
}

pub struct Bucket {
    endpoint: String,
    state: Arc<Mutex<State>>,
}

impl Bucket {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::default());
        let shared = Arc::clone(&state);
        thread::spawn(move || listener.incoming().for_each(|it| answer(&it.unwrap(), &shared)));
        Self { endpoint, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn aim(&self, mut command: Command) -> Command {
        command.env("AWS_ENDPOINT_URL", &self.endpoint);
        command.env("AWS_ACCESS_KEY_ID", "tester").env("AWS_SECRET_ACCESS_KEY", "FAKESECRET");
        command
    }
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) {
    let mut reader = BufReader::new(stream);
    let head = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
    let head: Vec<_> = head.collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: "));
    let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).unwrap();
    let [method, path, _] = head[0].split(' ').collect::<Vec<_>>()[..] else { panic!("{head:?}") };

    let mut state = state.lock().unwrap();
    let (status, content) = match method {
        _ if !head.iter().any(|line| line.contains("Credential=tester/")) => (403, vec![]),
        "PUT" if state.refused.is_some_and(|part| path.contains(part)) => (403, vec![]),
        // Amazon's rule for a bucket with Object Lock.
        "PUT" if !head.iter().any(|line| line.starts_with("x-amz-checksum-")) => (400, vec![]),
        "PUT" => {
            state.writes += 1;
            state.objects.insert(path.into(), body);
            (200, vec![])
        }
        "DELETE" => (state.objects.remove(path).map_or(404, |_| 204), vec![]),
        _ => state.objects.get(path).map_or((404, vec![]), |object| (200, object.clone())),
    };
    let head = format!(
        "HTTP/1.1 {status} X\r\ncontent-length: {}\r\netag: \"0\"\r\nconnection: close\r\n\
         last-modified: Fri, 02 Jan 2026 03:04:05 GMT\r\n\r\n",
        content.len()
    );
    let content = if method == "HEAD" { &[][..] } else { &content };
    stream.write_all(&[head.as_bytes(), content].concat()).unwrap();
}
