//! A scratch world for one test: its own store, home and workspace, and an empty environment.

mod isolation;
mod server;

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

pub use self::isolation::{isolated, secluded};
pub use self::server::{Answer, Server};

pub const AGENTLOG: &str = env!("CARGO_BIN_EXE_agentlog");
pub const RECORDER: &str = env!("CARGO_BIN_EXE_agentlog-recorder");
pub const PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct Scratch {
    root: TempDir,
    pub store: PathBuf,
    pub home: PathBuf,
    pub work: PathBuf,
}

impl Scratch {
    pub fn new() -> Self {
        assert!(
            rustix::process::geteuid().is_root(),
            "these tests load eBPF, which needs root: run `cargo xtask test`"
        );
        // Not under /tmp, which findings treat as throwaway.
        let root = tempfile::Builder::new().prefix("agentlog-test-").tempdir_in("/var/lib");
        let root = root.expect("create a scratch folder");
        fs::set_permissions(&root, fs::Permissions::from_mode(0o755)).unwrap();
        let home = root.path().join("home");
        let work = home.join("work");
        fs::create_dir_all(&work).unwrap();
        Self { store: root.path().join("store"), home, work, root }
    }

    pub fn root(&self) -> &Path {
        self.root.path()
    }

    /// The absolute path of `name` in the workspace, as the views give it.
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.work.display())
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.work.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("PATH", PATH).env("HOME", &self.home);
        command.env("AGENTLOG_STORE", &self.store).current_dir(&self.work).stdin(Stdio::null());
        command
    }

    pub fn agentlog(&self, args: &[&str]) -> Command {
        let mut command = self.command(AGENTLOG);
        command.args(args);
        command
    }

    /// Records a command that must succeed, and returns what it printed.
    #[track_caller]
    pub fn record(&self, argv: &[&str]) -> String {
        succeed(self.agentlog(&["run", "--quiet", "--"]).args(argv))
    }

    #[track_caller]
    pub fn record_shell(&self, script: &str) -> String {
        self.record(&["sh", "-c", script])
    }

    /// The rows of a query over the last session.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<Value> {
        let rows = succeed(&mut self.agentlog(&["query", "--format", "json", sql]));
        serde_json::from_str(&rows).expect("query prints one JSON array")
    }

    /// The one value that a query returns.
    #[track_caller]
    pub fn value(&self, sql: &str) -> Value {
        let rows = self.query(sql);
        assert_eq!(rows.len(), 1, "{sql}: {rows:#?}");
        rows[0].as_object().unwrap().values().next().unwrap().clone()
    }

    /// The folder of the only session.
    #[track_caller]
    pub fn session(&self) -> PathBuf {
        let sessions = fs::read_dir(self.store.join("sessions")).expect("a session was recorded");
        let mut sessions: Vec<_> = sessions.map(|entry| entry.unwrap().path()).collect();
        assert_eq!(sessions.len(), 1, "{sessions:?}");
        sessions.remove(0)
    }

    /// The only session's lines, read the way `zstdcat | jq` would.
    #[track_caller]
    pub fn lines(&self) -> Vec<Value> {
        let ledger = fs::File::open(self.session().join("ledger.jsonl.zst")).unwrap();
        let text = String::from_utf8(zstd::decode_all(ledger).unwrap()).unwrap();
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Runs a command that must succeed, and returns its stdout.
#[track_caller]
pub fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, stderr(&output));
    stdout(&output)
}

pub fn stdout(output: &Output) -> String {
    String::from_utf8_lossy(&output.stdout).into_owned()
}

pub fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

/// Polls for a condition. The limit is long because it is only there to end a hung test.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
