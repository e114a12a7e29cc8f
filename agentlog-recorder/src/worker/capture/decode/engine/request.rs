//! Reads the head of one request to Docker's or Podman's API.

const MAX_HEADERS: usize = 64;
const MAX_PATH: usize = 300;

pub struct Request {
    /// The method and the path.
    pub line: String,
    pub work: Work,
    /// How much of the body is still to come, if the next request can be found by that.
    pub body_left: Option<u64>,
    /// If the engine agrees, the connection becomes a program's input and output.
    pub wants_stream: bool,
}

#[derive(Debug, PartialEq)]
pub enum Work {
    Question,
    /// The engine changes only its own images, containers, networks and volumes.
    Upkeep,
    /// Of the container with this name or id.
    Start(String),
    /// Podman may set that container up for it, and Docker never does.
    Prepare(String),
    /// A container may have got a restart policy.
    Update,
    Exec(String),
    Build,
    /// Into or out of a container, and so perhaps through a bind mount.
    Copy,
    Other,
}

impl Request {
    pub const UNREADABLE: Self =
        Self { line: String::new(), work: Work::Other, body_left: None, wants_stream: false };

    /// `start` is the start of a write of `length` bytes.
    pub fn parse(start: &[u8], length: u64) -> Self {
        Self::try_parse(start, length).unwrap_or(Self::UNREADABLE)
    }

    fn try_parse(start: &[u8], length: u64) -> Option<Self> {
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut head = httparse::Request::new(&mut headers);
        let httparse::Status::Complete(head_length) = head.parse(start).ok()? else { return None };
        let header = |name| head.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name));
        let body: u64 = match header("content-length") {
            Some(given) => str::from_utf8(given.value).ok()?.parse().ok()?,
            None => 0,
        };
        let is_version =
            |name: &&str| name.strip_prefix('v').is_some_and(|it| it.starts_with(char::is_numeric));
        let path = head.path?.split('?').next().filter(|path| path.len() <= MAX_PATH)?;
        let names = path.split('/').skip(1).skip_while(|it| is_version(it) || *it == "libpod");
        let (method, names) = (head.method?, names.collect::<Vec<_>>());
        let work = Work::of(method, &names);
        // More than the body would be a second request.
        let body_left = body.checked_add(head_length as u64)?.checked_sub(length)?;
        let body_left = header("transfer-encoding").is_none().then_some(body_left);
        let is_load = matches!(names[..], ["images", "create" | "load" | "import"]);
        Some(Self {
            line: format!("{method} /{}", names.join("/")),
            wants_stream: matches!(
                names[..],
                ["containers", _, "attach"] | ["exec", _, "start"] | ["grpc" | "session"]
            ),
            // An image goes in chunks, after which clients hang up.
            work: match work {
                Work::Build | Work::Copy => work,
                _ if body_left.is_none() && !is_load => Work::Other,
                _ => work,
            },
            body_left,
        })
    }
}

impl Work {
    fn of(method: &str, names: &[&str]) -> Self {
        const OF_A_CONTAINER: [&str; 8] =
            ["exec", "kill", "pause", "rename", "resize", "stop", "unpause", "wait"];
        match (method, names) {
            ("GET" | "PUT", ["containers", _, "archive"]) => Self::Copy,
            // The engine would decode the path, and perhaps find a copy.
            _ if names.iter().any(|name| name.contains('%')) && names[0] == "containers" => {
                Self::Other
            }
            ("GET" | "HEAD", _) => Self::Question,
            ("POST", ["containers", name, "start" | "restart"]) => Self::Start((*name).into()),
            ("POST", ["containers", name, "attach" | "init"]) => Self::Prepare((*name).into()),
            ("POST", ["containers", _, "update"]) => Self::Update,
            ("POST", ["exec", id, "start"]) => Self::Exec((*id).into()),
            ("POST", ["build" | "grpc" | "session"]) => Self::Build,
            ("POST", ["containers", _, verb]) if OF_A_CONTAINER.contains(verb) => Self::Upkeep,
            ("POST", ["images", .., "push"]) => Self::Other,
            ("POST", ["exec", _, "resize"] | ["auth" | "commit"] | [_, "prune"])
            | ("POST", ["containers", "create"] | ["images" | "networks" | "volumes", ..])
            | ("DELETE", ["containers" | "images" | "networks" | "volumes", ..]) => Self::Upkeep,
            _ => Self::Other,
        }
    }

    /// Its name in the ledger, if it reaches beyond the engine's own affairs.
    pub fn kind(&self) -> Option<&'static str> {
        Some(match self {
            Self::Question | Self::Upkeep | Self::Prepare(_) | Self::Update => return None,
            Self::Start(_) => "container",
            Self::Exec(_) => "exec",
            Self::Build => "build",
            Self::Copy => "copy",
            Self::Other => "other",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_cannot_be_followed_is_other_work() {
        let start = || Work::Start("web".into());
        for (text, work, body_left) in [
            ("POST /v1.41/containers/web/start?a=b HTTP/1.1\r\n\r\n", start(), Some(0)),
            ("POST /v4.0.0/libpod/containers/web/restart HTTP/1.1\r\n\r\n", start(), Some(0)),
            (
                "POST /containers/create HTTP/1.1\r\nContent-Length: 9\r\n\r\n{",
                Work::Upkeep,
                Some(8),
            ),
            ("GET /containers/web/%61rchive HTTP/1.1\r\n\r\n", Work::Other, Some(0)),
            (
                "GET /_ping HTTP/1.1\r\n\r\nPOST /containers/web/start HTTP/1.1\r\n\r\n",
                Work::Other,
                None,
            ),
            ("GET /_ping HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n", Work::Other, None),
            ("POST /containers/web/st", Work::Other, None),
        ] {
            let request = Request::parse(text.as_bytes(), text.len() as u64);
            assert_eq!((request.work, request.body_left), (work, body_left), "{text}");
        }
    }
}
