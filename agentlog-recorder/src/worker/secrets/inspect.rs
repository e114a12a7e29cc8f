//! Reads what the environment or a file holds, teaches the scrubber, and says it without the values.

use std::collections::HashMap;
use std::sync::Arc;

use agentlog_agents::sensitive::{CLASSES, Kind, credential_class};
use agentlog_ledger::contents::Stamp;
use agentlog_ledger::event::secrets::{Held, Secrets};
use agentlog_ledger::event::version::{Missed, Mode};
use agentlog_ledger::text::{from_edited, to_bytes};
use agentlog_patterns::path::file_name;
use agentlog_patterns::scrub::held::{self, Secret};
use agentlog_patterns::scrub::{Author, Scrubber};

use super::likely::Sighting;
use crate::worker::contents::disk::{self, Handle};

const MAX_REMEMBERED: usize = 8192;
const MAX_NAME: usize = 200;
const MAX_HOSTS: usize = 16;

/// Returns the line for the environment.
pub fn learn_environment(variables: &[(String, String)], scrubber: &Scrubber) -> Secrets {
    let secrets = held::in_environment(variables);
    let missed = (!scrubber.learn(&secrets, Author::User)).then_some(Missed::Limit);
    let held = secrets.iter().map(|secret| describe(secret, "", None, scrubber)).collect();
    Secrets { path: None, held, missed }
}

pub struct Inspector {
    scrubber: Arc<Scrubber>,
    home: String,
    /// When the session began, as in a [`Stamp`].
    started: i64,
    /// The last line for each path, and the stamp if that vouches for it.
    reported: HashMap<String, (Option<Stamp>, Secrets)>,
}

impl Inspector {
    pub fn new(scrubber: Arc<Scrubber>, home: String) -> Self {
        Self { scrubber, home, started: disk::now(), reported: HashMap::new() }
    }

    /// The line for a file, unless it would say nothing new.
    pub fn inspect(&mut self, sighting: &Sighting) -> Option<Secrets> {
        let last = self.reported.get(&sighting.path);
        let path = Some(sighting.path.clone());
        let found = Handle::new(&to_bytes(&sighting.now_at)).and_then(|it| Ok((it.stamp()?, it)));
        let (vouching, outcome) = match found {
            Ok((stamp, _)) if stamp.is_folder() || last.is_some_and(|it| it.0 == Some(stamp)) => {
                return None;
            }
            Ok((stamp, _)) if stamp.mode().is_none_or(|mode| mode == Mode::Symlink) => {
                (None, Err(Missed::UnknownFormat))
            }
            Ok((stamp, handle)) => {
                (stamp.is_settled().then_some(stamp), self.read(&handle, sighting))
            }
            Err(reason) => (None, Err(reason)),
        };
        let (held, missed) = outcome.unwrap_or_else(|reason| (Vec::new(), Some(reason)));
        let line = Secrets { path, held, missed };
        if self.reported.len() >= MAX_REMEMBERED {
            self.reported.clear();
        }
        let last = self.reported.insert(sighting.path.clone(), (vouching, line.clone()));
        let is_news = last.is_none_or(|(_, last)| last != line);
        (is_news && !(sighting.is_long_shot && line.held.is_empty())).then_some(line)
    }

    fn read(
        &self,
        handle: &Handle,
        sighting: &Sighting,
    ) -> Result<(Vec<Held>, Option<Missed>), Missed> {
        let stamp = handle.stamp()?;
        let (name, text) = (file_name(&sighting.name), from_edited(&handle.read(&stamp)?));
        let secrets = held::in_file(name, &text).ok_or(Missed::UnknownFormat)?;
        // Its owner can set the time of a file's last write, but not that of its last change.
        let author = if stamp.changed < self.started { Author::User } else { Author::Session };
        let missed = (!self.scrubber.learn(&secrets, author)).then_some(Missed::Limit);
        let class = credential_class(&sighting.name, &self.home).map(|class| &CLASSES[class]);
        // An environment file can hold any kind of secret.
        let class = class.filter(|it| it.kind == Kind::Credential && !name.contains(".env"));
        let class = class.map(|class| class.label.as_str());
        Ok((secrets.iter().map(|it| describe(it, name, class, &self.scrubber)).collect(), missed))
    }
}

/// `class` is the kind of credential that the file is for.
fn describe(secret: &Secret, file: &str, class: Option<&str>, scrubber: &Scrubber) -> Held {
    let name = scrubber.text(if secret.name.is_empty() { file } else { &secret.name });
    let lower = name.to_lowercase();
    let by_name = [("pass", "password"), ("token", "token"), ("key", "key")];
    let by_name = by_name.into_iter().find(|(word, _)| lower.contains(word)).map(|it| it.1);
    let specific = secret.label.filter(|label| *label != "password");
    let mut hosts: Vec<_> = secret.hosts.iter().take(MAX_HOSTS).cloned().collect();
    hosts.iter_mut().for_each(|host| scrubber.host_name(host));
    Held {
        name: name[..name.floor_char_boundary(MAX_NAME)].to_owned(),
        label: specific.or(class).or(secret.label).or(by_name).unwrap_or("secret").to_owned(),
        hosts,
        fingerprint: scrubber.fingerprint(secret.value.as_bytes()),
        size: secret.value.len() as u64,
    }
}
