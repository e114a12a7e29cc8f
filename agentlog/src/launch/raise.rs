//! Starts a recorder as root: directly, through the system socket, or with sudo or doas.

use std::ffi::OsString;
use std::io;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use agentlog_ledger::store::DEFAULT_PATH;
use agentlog_sys::channel::Channel;
use agentlog_sys::credentials::Identity;
use agentlog_sys::process::peer;
use anyhow::{Context, Result, bail, ensure};
use rustix::process::geteuid;

use super::own_path;

/// Where `agentlog-recorder.socket` listens.
pub const SYSTEM_SOCKET: &str = "/run/agentlog/recorder.sock";

/// Returns a channel to a new recorder for `store`, which must be an absolute path.
pub fn recorder(store: &Path) -> Result<Channel> {
    if geteuid().is_root() {
        let mut command = Command::new(recorder_path()?);
        command.env_clear().env("AGENTLOG_STORE", store);
        command.envs(std::env::var_os("AGENTLOG_LOG").map(|level| ("AGENTLOG_LOG", level)));
        return call_back(command, "run `agentlog doctor`");
    }
    if let Some(channel) = through_system_socket(store) {
        return Ok(channel);
    }
    let (tool, path) = (Tool::installed().next())
        .with_context(|| format!("neither sudo nor doas is installed; {WAYS_TO_ROOT}"))?;
    let mut command = Command::new(path);
    if store != Path::new(DEFAULT_PATH) {
        // sudo lets only those who may run anything set a variable, and doas takes none. So a
        // user whose rule names just the recorder cannot choose where root writes.
        command.args((tool == Tool::Doas).then_some(ENV));
        let mut setting = OsString::from("AGENTLOG_STORE=");
        setting.push(store);
        command.arg(setting);
    }
    command.arg(recorder_path()?);
    call_back(command, WAYS_TO_ROOT)
}

/// A system program with its arguments, to be run as root. `PATH` has no say in which it is.
pub fn as_root(words: &[String]) -> Result<Command> {
    let tool = (!geteuid().is_root()).then(|| Tool::installed().next());
    let tool = tool.map(|it| it.context("neither sudo nor doas is installed")).transpose()?;
    let mut command = Command::new(tool.as_ref().map_or(Path::new(ENV), |(_, path)| path));
    command.args(tool.map(|_| ENV)).arg("PATH=/usr/sbin:/usr/bin:/sbin:/bin").args(words);
    Ok(command)
}

const ENV: &str = "/usr/bin/env";
const WAYS_TO_ROOT: &str = "loading eBPF probes needs root. Run agentlog as root, get sudo or doas \
    rights for agentlog-recorder, or ask an administrator to enable agentlog-recorder.socket and \
    add you to the group `agentlog`";

/// The system socket serves only the default store.
fn through_system_socket(store: &Path) -> Option<Channel> {
    if store != Path::new(DEFAULT_PATH) {
        return None;
    }
    let stream = UnixStream::connect(SYSTEM_SOCKET).ok()?;
    (peer(&stream).ok()?.uid == 0).then(|| stream.into())
}

/// Runs a recorder that connects back and detaches. sudo would close an inherited socket.
fn call_back(mut command: Command, advice: &str) -> Result<Channel> {
    let mut random = [0; 16];
    getrandom::fill(&mut random).map_err(io::Error::other)?;
    let name = format!("agentlog-{}", hex::encode(random));
    let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
    command.args(["--connect", &name]).stdin(Stdio::null()).stdout(Stdio::null());
    let status = command.status();
    let program = Path::new(command.get_program()).display();
    let status = status.with_context(|| format!("cannot start {program}"))?;
    ensure!(status.success(), "the recorder did not start ({program}: {status}): {advice}");
    listener.set_nonblocking(true)?;
    // Anyone can connect to an abstract socket, but only root is listened to.
    while let Ok((stream, _)) = listener.accept() {
        if peer(&stream)?.uid == 0 {
            return Ok(stream.into());
        }
    }
    bail!("the recorder did not answer as root: {advice}")
}

/// The recorder is installed beside `agentlog`. PATH, which an agent can change, has no say.
pub fn recorder_path() -> Result<PathBuf> {
    let path = own_path()?.with_file_name("agentlog-recorder");
    ensure!(path.is_file(), "{} is missing; install agentlog again", path.display());
    Ok(path)
}

/// The agent shares this terminal, and with it any credential that sudo or doas has cached.
pub fn revoke_sudo(user: Option<&Identity>) -> Result<()> {
    for (tool, mut command) in tools_as(user) {
        let revoked = command.arg(if tool == Tool::Sudo { "-k" } else { "-L" }).output();
        revoked.with_context(|| format!("cannot revoke {}'s cached credential", tool.name()))?;
    }
    Ok(())
}

/// Whether an ordinary `user`, or else this process, can become root just by asking.
///
/// This lists the rules, because trying a command would have each refusal reported.
pub fn sudo_needs_no_password(user: Option<&Identity>) -> bool {
    tools_as(user).any(|(tool, mut command)| {
        let mut ask = |arguments: &[&str]| {
            let answer = command.args(arguments).output().map(|output| output.stdout);
            String::from_utf8_lossy(&answer.unwrap_or_default()).into_owned()
        };
        match tool {
            Tool::Sudo => allows_anything(&ask(&["-n", "-l"])),
            Tool::Doas => ask(&["-C", "/etc/doas.conf", "/bin/sh"]).trim() == "permit nopass",
        }
    })
}

fn allows_anything(rules: &str) -> bool {
    let never_asks = rules.contains("!authenticate");
    rules.lines().any(|rule| (never_asks || rule.contains("NOPASSWD:")) && rule.ends_with(" ALL"))
}

/// There are none for root, who has no need of them.
fn tools_as(user: Option<&Identity>) -> impl Iterator<Item = (Tool, Command)> {
    let is_root = user.map_or(geteuid().is_root(), |user| user.uid == 0);
    Tool::installed().filter(move |_| !is_root).map(move |(tool, path)| {
        let mut command = Command::new(path);
        if let Some(user) = user {
            user.apply_to(&mut command);
        }
        command.env_clear();
        (tool, command)
    })
}

/// A program that runs another as root.
#[derive(Clone, Copy, PartialEq)]
enum Tool {
    Sudo,
    Doas,
}

impl Tool {
    fn name(self) -> &'static str {
        match self {
            Self::Sudo => "sudo",
            Self::Doas => "doas",
        }
    }

    /// Never from PATH, where an earlier agent may have left a program that collects passwords.
    fn installed() -> impl Iterator<Item = (Self, PathBuf)> {
        const FOLDERS: [&str; 4] = ["/usr/bin", "/bin", "/usr/local/bin", "/run/wrappers/bin"];
        [Self::Sudo, Self::Doas].into_iter().filter_map(|tool| {
            let mut paths = FOLDERS.iter().map(|folder| Path::new(folder).join(tool.name()));
            Some((tool, paths.find(|path| path.is_file())?))
        })
    }
}
