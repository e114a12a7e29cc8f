//! Root's side of a store: its keys, its log, and the start and end of each session.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use zeroize::Zeroizing;

use super::layout::{self, PRIVATE, PUBLIC};
use super::log::{self, Act, Log};
use super::ownership::{self, Missing};
use super::settings::Settings;
use crate::format::{self, Anchor, Header, Id, Keyring, Mark, NamedKey, SecretKey, Writer};

/// A store that root alone controls.
///
/// It holds no secret and no descriptor. Each use of the host key reads it and then wipes it, so
/// a forked child inherits nothing.
#[derive(Clone)]
pub struct StoreWriter {
    root: PathBuf,
    id: Id,
    settings: Settings,
}

/// What the recorder knows of a session before it begins.
pub struct Start<'a> {
    /// From [`Id::random`].
    pub session: Id,
    /// The wall time at which the session's clock read zero.
    pub started: Timestamp,
    /// The user who may read the session.
    pub uid: u32,
    /// The user whose quota it counts against.
    pub started_by: u32,
    pub attached: Vec<String>,
    pub missing: Vec<String>,
    /// The `host`, `user` and `command` lines and any others for block 0, each with a newline.
    pub intro: &'a [u8],
}

pub struct NewSession {
    pub folder: PathBuf,
    pub header: Header,
    /// Block 0, which is already durable and in the store log.
    pub start: Mark,
    /// The session is `live` for as long as any process keeps this or one of its syncers.
    pub writer: Writer,
    /// Why the user cannot read the session, although the settings allow it.
    pub unshared: Option<String>,
}

impl StoreWriter {
    /// Opens a store, and on first use creates it and its host key.
    pub fn open(path: &Path) -> Result<Self> {
        let shown = path.display();
        ensure!(rustix::process::geteuid().is_root(), "only root can change {shown}; use sudo");
        let root = ownership::root_owned(path, Missing::Create).with_context(|| {
            format!("cannot use {shown} as a store; choose a folder whose whole path is root's")
        })?;
        let id = initialise(&root).with_context(|| format!("cannot set up the store {shown}"))?;
        Ok(Self { settings: Settings::load(&root)?, root, id })
    }

    pub fn path(&self) -> &Path {
        &self.root
    }

    /// The key for a session's fingerprints. Only root can derive it again.
    pub fn session_key(&self, session: Id) -> Result<[u8; 32]> {
        let secret = read_secret(&self.root.join(layout::SECRET))?;
        let mut hasher = Zeroizing::new(blake3::Hasher::new_keyed(&secret));
        Ok(hasher.update(b"agentlog/v1 fingerprints").update(&session.0).finalize().into())
    }

    /// Creates a session: its folder, block 0, the first head and its entry in the store log.
    pub fn begin(&self, start: Start) -> Result<NewSession> {
        let _lock = lock(&self.root)?;
        let mut log = self.read_log()?;
        self.publish_dead_heads(&log);
        let folder = self.folder(start.session);
        // Readers skip this name, so they never meet a session that has no block yet.
        let draft = self.root.join(layout::SESSIONS).join(format!(".{}", start.session));
        let begun = self.begin_in(&draft, &folder, start, &mut log).inspect_err(|_| {
            let _ = fs::remove_dir_all(&draft);
        });
        begun.with_context(|| format!("cannot start a session in {}", self.root.display()))
    }

    fn begin_in(
        &self,
        draft: &Path,
        folder: &Path,
        start: Start,
        log: &mut Log,
    ) -> Result<NewSession> {
        let Start { session, started, uid, started_by, attached, missing, intro } = start;
        let key = host_key(&self.root)?;
        layout::create_folder(draft, 0o700)?;
        let ledger = layout::create(&draft.join(layout::LEDGER), PUBLIC)?;
        agentlog_sys::lock::hold(&ledger)?;
        let head = layout::create(&draft.join(layout::HEAD), PRIVATE)?;
        let mut payer = layout::create(&draft.join(layout::STARTED_BY), PUBLIC)?;
        writeln!(payer, "{started_by}")?;
        let header = Header {
            session,
            store: self.id,
            counter: log.next_counter(),
            signer: key.public(),
            started,
            recorder: env!("CARGO_PKG_VERSION").to_owned(),
            attached,
            missing,
        };
        let (writer, start) = Writer::begin(ledger, head, &key, &header, intro)?;
        if !self.settings.alerts.is_empty() {
            std::os::unix::fs::chown(draft, None, Some(ownership::COMPANIONS))
                .context("cannot let the sender of alerts read the session")?;
            fs::set_permissions(draft, Permissions::from_mode(0o750))?;
        }
        let is_shared = uid != 0 && !self.settings.root_only;
        let unshared = is_shared.then(|| ownership::share(draft, uid).err()).flatten().map(|error| {
            format!("only root can read this session: the store cannot hold access control lists ({error})")
        });
        layout::sync_folder(draft)?;
        // The folder goes first: a crash must not leave the log naming a session that seems deleted.
        fs::rename(draft, folder)?;
        let act = Act::Start { session, counter: header.counter, hash: start.hash };
        layout::sync_folder(&self.root.join(layout::SESSIONS))
            .and_then(|()| log.append(&self.root, self.id, &key, act))
            .inspect_err(|_| drop(fs::rename(folder, draft)))?;
        // It is there already, unless this is the first session.
        let _ = layout::create(&self.root.join(layout::USED), PUBLIC);
        Ok(NewSession { folder: folder.to_owned(), header, start, writer, unshared })
    }

    /// Ends a session whose writer is gone. `closed` is its closing block, if that was synced.
    pub fn finish(&self, session: Id, closed: Option<Mark>) -> Result<()> {
        self.publish_head(session);
        let Some(Mark { index: block, hash, .. }) = closed else { return Ok(()) };
        let _lock = lock(&self.root)?;
        self.append(&mut self.read_log()?, Act::Close { session, block, hash })
    }

    /// Replaces the host key. The old one is destroyed, and its public half stays listed.
    pub fn rotate(&self) -> Result<NamedKey> {
        let _lock = lock(&self.root)?;
        let (old, mut log) = (host_key(&self.root)?, self.read_log()?);
        let new = install_key(&self.root, &Zeroizing::new(format::random()))?;
        log.append(&self.root, self.id, &old, Act::Rotate { new_key: new.key })
            .context("the key was replaced, but the store log could not be written")?;
        Ok(new)
    }

    /// Creates a file in a session's folder, readable by whoever can read its ledger.
    pub fn create_file(&self, session: Id, name: &str) -> Result<File> {
        let path = self.folder(session).join(name);
        layout::create(&path, PUBLIC).with_context(|| format!("cannot create {}", path.display()))
    }

    pub fn sign_anchors(&self, header: &Header, marks: &[Mark]) -> Result<String> {
        let (key, keys) = (host_key(&self.root)?, public_keys(&self.root)?);
        let name = keys.find(&key.public()).context("host.pub does not list the host key")?;
        Ok(marks.iter().map(|mark| Anchor::new(header, *mark).sign(name, &key)).collect())
    }

    /// Notes that a session's last anchors are left for a later recorder to deliver.
    pub fn log_anchor_failure(&self, session: Id) -> Result<()> {
        let _lock = lock(&self.root)?;
        self.append(&mut self.read_log()?, Act::AnchorFailed { session })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn folder(&self, session: Id) -> PathBuf {
        self.root.join(layout::SESSIONS).join(session.to_string())
    }

    pub(super) fn read_log(&self) -> Result<Log> {
        Log::read(&self.root).context("cannot read the store log")
    }

    pub(super) fn append(&self, log: &mut Log, act: Act) -> Result<()> {
        log.append(&self.root, self.id, &host_key(&self.root)?, act)
            .context("cannot write the store log")
    }

    fn publish_dead_heads(&self, log: &Log) {
        let mut unclosed = BTreeSet::new();
        for act in log.acts() {
            match act {
                Act::Start { session, .. } => unclosed.insert(*session),
                Act::Close { session, .. } | Act::Tombstone { session, .. } => {
                    unclosed.remove(session)
                }
                _ => false,
            };
        }
        unclosed.into_iter().for_each(|session| self.publish_head(session));
    }

    /// A live session's head stays private, as a saved copy would let a cut pass as a crash.
    /// Errors are ignored, because a damaged session must never stop a new one.
    fn publish_head(&self, session: Id) {
        let folder = self.folder(session);
        if layout::open(&folder.join(layout::LEDGER)).is_ok_and(|file| !ownership::is_live(&file)) {
            let _ = fs::set_permissions(folder.join(layout::HEAD), Permissions::from_mode(PUBLIC));
        }
    }
}

/// Held until the file is dropped.
pub(super) fn lock(root: &Path) -> Result<File> {
    let path = root.join(layout::LOCK);
    let file = OpenOptions::new().append(true).create(true).mode(PRIVATE).open(&path);
    file.and_then(|file| file.lock().map(|()| file))
        .with_context(|| format!("cannot lock {}", path.display()))
}

/// Creates whatever a store lacks. The id comes last, and so marks a finished store.
fn initialise(root: &Path) -> Result<Id> {
    let mut names = fs::read_dir(root)?.flatten().map(|entry| entry.file_name());
    let is_empty = names.all(|name| name == layout::SETTINGS || name == "lost+found");
    // Looked for second, as another recorder may be creating the store right now.
    ensure!(
        is_empty || root.join(layout::LOCK).exists() || root.join(layout::STORE_ID).exists(),
        "it holds other files; choose a new or empty folder"
    );
    let _lock = lock(root)?;
    let sessions = root.join(layout::SESSIONS);
    layout::create_folder(&sessions, 0o755)?;
    ownership::root_owned(&sessions, Missing::Refuse)?;
    let create = |name: &str, content: &[u8], mode| match root.join(name).exists() {
        true => Ok(()),
        false => layout::replace(root, name, content, mode),
    };
    let has_lost_its_log = log::is_lost(root);
    create(layout::LOG, b"", PUBLIC)?;
    create(layout::SECRET, &*Zeroizing::new(format::random::<32>()), PRIVATE)?;
    if !root.join(layout::HOST_KEY).exists() {
        install_key(root, &Zeroizing::new(format::random()))?;
    }
    create(layout::STORE_ID, format!("{}\n", Id::random()).as_bytes(), PUBLIC)?;
    let id = fs::read_to_string(root.join(layout::STORE_ID))?;
    let id = id.trim().parse();
    let id = id.with_context(|| format!("{} is damaged; restore it", layout::STORE_ID))?;
    if has_lost_its_log {
        // Otherwise the next recording would hide the loss.
        Log::default().append(root, id, &host_key(root)?, Act::LogLost)?;
    }
    Ok(id)
}

/// The public half goes first, so that nothing is ever signed by a key that is not listed.
fn install_key(root: &Path, seed: &[u8; 32]) -> Result<NamedKey> {
    let key = NamedKey { name: key_name(), key: SecretKey::from_seed(seed).public() };
    let Keyring(keys) = public_keys(root)?;
    let list: String = keys.iter().chain([&key]).map(|key| format!("{key}\n")).collect();
    layout::replace(root, layout::PUBLIC_KEYS, list.as_bytes(), PUBLIC)?;
    layout::replace(root, layout::HOST_KEY, seed, PRIVATE)?;
    Ok(key)
}

pub(super) fn public_keys(root: &Path) -> Result<Keyring> {
    let listed = layout::optional(layout::read_text(&root.join(layout::PUBLIC_KEYS)))?;
    listed.unwrap_or_default().parse().context(layout::PUBLIC_KEYS)
}

fn key_name() -> String {
    let mut name = rustix::system::uname().nodename().to_string_lossy().into_owned();
    name.retain(|character| character.is_ascii_alphanumeric() || "-._".contains(character));
    if name.is_empty() { "agentlog".to_owned() } else { name }
}

fn host_key(root: &Path) -> Result<SecretKey> {
    Ok(SecretKey::from_seed(&*read_secret(&root.join(layout::HOST_KEY))?))
}

fn read_secret(path: &Path) -> Result<Zeroizing<[u8; 32]>> {
    let mut secret = Zeroizing::new([0; 32]);
    layout::open(path)
        .and_then(|mut file| file.read_exact(&mut *secret))
        .with_context(|| format!("cannot read {}; restore it or remove it", path.display()))?;
    Ok(secret)
}
