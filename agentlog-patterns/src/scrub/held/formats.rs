//! Reads the formats in which credentials are kept.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::settings::{self, Setting};
use super::{Secret, host_of};
use crate::scrub::looks;

/// `None` if the text is in no known format. `name` is the file's own, without its folder.
pub fn read(name: &str, text: &str) -> Option<Vec<Secret>> {
    if name.ends_with("netrc") {
        return netrc(text);
    }
    if name.ends_with("pgpass") {
        return meaningful(text).map(pgpass_line).collect();
    }
    if let Ok(document @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(text) {
        let mut settings = Vec::new();
        flatten("", "", &document, &mut settings);
        return Some(settings::secrets(&settings, false));
    }
    let word = text.trim();
    if looks::is_generated(word) && !word.trim_end_matches('=').contains('=') {
        return Some(vec![Secret::new("", word, Vec::new())]);
    }
    let (settings, is_all) = lines(text);
    let secrets = settings::secrets(&settings, name.contains(".env"));
    (is_all || !secrets.is_empty()).then_some(secrets)
}

fn meaningful(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(['#', ';']))
}

fn netrc(text: &str) -> Option<Vec<Secret>> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""[^"]*"|\S+"#).expect("the expression is valid"));
    let words = meaningful(text).flat_map(|line| WORD.find_iter(line));
    let mut words = words.map(|word| word.as_str().trim_matches('"'));
    let (mut secrets, mut machine, mut is_all) = (Vec::new(), "", true);
    while let Some(word) = words.next() {
        match word {
            "default" => machine = "",
            "machine" => machine = words.next().unwrap_or_default(),
            "login" | "account" => drop(words.next()),
            "password" => {
                let hosts = Vec::from_iter(host_of(machine));
                secrets.extend(words.next().map(|value| Secret::new(word, value, hosts)));
            }
            _ => is_all = false,
        }
    }
    (is_all || !secrets.is_empty()).then_some(secrets)
}

/// `host:port:database:user:password`
fn pgpass_line(line: &str) -> Option<Secret> {
    let [host, _, _, user, password] = line.splitn(5, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    Some(Secret::new(user, &password.replace("\\:", ":"), Vec::from_iter(host_of(host))))
}

fn flatten(section: &str, name: &str, value: &Value, settings: &mut Vec<Setting>) {
    match value {
        // Terraform files an output as `"name": {"value": …}`.
        Value::String(text) if name == "value" => settings.push(Setting::new("", section, text)),
        Value::String(text) => settings.push(Setting::new(section, name, text)),
        Value::Array(items) => items.iter().for_each(|item| flatten(section, name, item, settings)),
        Value::Object(fields) => fields.iter().for_each(|it| flatten(name, it.0, it.1, settings)),
        _ => {}
    }
}

/// The settings of an environment, INI, TOML or YAML file, and whether every line is accounted for.
fn lines(text: &str) -> (Vec<Setting>, bool) {
    static SETTING: LazyLock<Regex> = LazyLock::new(|| {
        let setting = r#"(?x)^\s*(?:export\s+|-\s+)?["']?([^\s="'$]+?)["']?\s*(?:=|:\s|:$)\s*
            (?: "((?:[^"\\]|\\.)*)" | '([^']*)' | (.*?)(?:\s+\#.*)?\s*$ )"#;
        Regex::new(setting).expect("the expression is valid")
    });
    let (mut settings, mut section, mut is_all) = (Vec::new(), "", true);
    let mut in_frame = false;
    for line in meaningful(text) {
        // What a frame holds is a certificate, or a key that is found by its shape.
        if in_frame || line.starts_with("-----BEGIN ") {
            in_frame = !line.contains("-----END ");
            is_all &= !line.contains("PRIVATE KEY");
        } else if let Some(heading) = line.trim().strip_prefix('[') {
            section = heading.trim_end_matches(']');
        } else if let Some((_, [name, value])) = SETTING.captures(line).map(|it| it.extract()) {
            if line.starts_with(name) && line.trim_end().ends_with(':') {
                section = name;
            }
            settings.push(Setting::new(section, name, value));
        } else {
            is_all &= line.trim() == "---";
        }
    }
    (settings, is_all)
}
