//! Runs the rules that raise findings: the built-in ones, and those of a folder.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use agentlog_ledger::store::{Missing, layout, root_owned};
use agentlog_ledger::text;
use agentlog_ledger::wording::warn;
use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Severity;
use crate::analysis::load_missing::has_holes;
use crate::analysis::named::opening_comment;
use crate::analysis::progress::Step;
use crate::analysis::{Database, catalog};

/// The folder of a store whose rules always apply.
const STORE_FOLDER: &str = "rules";
const SILENCES: &str = "silences.toml";

#[derive(Serialize)]
pub struct Rule {
    #[serde(rename = "rule")]
    pub name: String,
    /// For a row that does not give its own.
    pub severity: Severity,
    pub technique: Option<String>,
    pub explanation: String,
    /// The kinds of line from whose absence it draws conclusions.
    #[serde(skip)]
    needs: Vec<String>,
    /// A far cheaper query, without whose rows it cannot match. Planning is most of a rule's cost.
    #[serde(skip)]
    only_if: Option<String>,
    #[serde(skip)]
    sql: String,
    /// Absent for a built-in rule.
    #[serde(skip)]
    file: Option<PathBuf>,
}

impl Rule {
    pub fn built_in() -> impl Iterator<Item = Self> {
        catalog::files_in("findings")
            .map(|file| Self::parse(file.name, file.sql).expect("a built-in rule has its header"))
    }

    fn read(file: &Path) -> Result<Self> {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        ensure!(
            catalog::files_in("findings").all(|built_in| built_in.name != name),
            "a built-in rule has this name; rename the file"
        );
        Ok(Self { file: Some(file.into()), ..Self::parse(&name, &read_text(file)?)? })
    }

    fn parse(name: &str, sql: &str) -> Result<Self> {
        let (mut severity, mut technique, mut only_if, mut sentences) = (None, None, None, vec![]);
        let mut needs = Vec::new();
        for line in opening_comment(sql.trim_start()) {
            let (key, value) = line.split_once(':').unwrap_or_default();
            match key.to_lowercase().as_str() {
                "severity" => severity = Severity::from_str(value.trim(), true).ok(),
                "technique" => technique = Some(value.trim().to_owned()),
                "needs" => needs
                    .extend(value.split([' ', ',']).filter(|it| !it.is_empty()).map(String::from)),
                "only if" => only_if = Some(value.trim().to_owned()),
                _ => sentences.push(line),
            }
        }
        let severity = severity
            .context("its opening comment needs a line `-- severity: high`, `medium` or `low`")?;
        let explanation = sentences.join(" ").trim().to_owned();
        Ok(Self {
            name: name.into(),
            severity,
            technique,
            explanation,
            needs,
            only_if,
            sql: sql.into(),
            file: None,
        })
    }

    fn run(&self, database: &Database) -> Result<()> {
        self.raise(database).map_err(|error| match &self.file {
            None => error.context(format!("cannot run the rule {}", self.name)),
            Some(file) => anyhow!(
                "cannot run {}: {error:#}\na rule is one SELECT of session, seq, time and summary, \
                 and optionally process, severity, subject, evidence, certainty and path",
                file.display()
            ),
        })
    }

    fn raise(&self, database: &Database) -> Result<()> {
        let define = |sql| match self.file {
            None => database.define_needed(sql),
            Some(_) => database.define_mentioned(sql),
        };
        if let Some(sql) = &self.only_if {
            define(sql)?;
            let found =
                database.first::<IgnoredAny>(sql!("answer/has_rows"), json!({ "sql": sql }))?;
            if found.is_none() {
                return Ok(());
            }
        }
        define(&self.sql)?;
        let _step = Step::begin(format!("running the rule {}", self.name));
        database.execute(sql!("answer/run_rule"), json!({ "rule": self.name, "sql": self.sql }))
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Silences {
    #[serde(default)]
    silence: Vec<Silence>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Silence {
    rule: String,
    subject: Option<String>,
    reason: String,
}

/// A user's own rules, and the findings that they have chosen to silence.
pub struct Folder {
    path: PathBuf,
    pub rules: Vec<Rule>,
    silences: Vec<Silence>,
}

impl Folder {
    pub fn read(path: &Path) -> Result<Self> {
        let entries = fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let entries = entries.with_context(|| {
            format!("cannot read {}; rules are a folder of .sql files", path.display())
        })?;
        let mut files: Vec<_> = entries.iter().map(fs::DirEntry::path).collect();
        files.sort();
        let mut folder = Self { path: path.into(), rules: Vec::new(), silences: Vec::new() };
        for file in files {
            let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
            let context = || format!("cannot use {}", file.display());
            // Editors and archives leave hidden files behind.
            if name.ends_with(".sql") && !name.starts_with('.') {
                folder.rules.push(Rule::read(&file).with_context(context)?);
            } else if name == SILENCES {
                folder.silences = read_silences(&file).with_context(context)?;
            }
        }
        Ok(folder)
    }

    /// A store's own. An agent can write its user's home, so these are used only if all is root's.
    pub fn of_store(store: &Path) -> Result<Option<Self>> {
        let path = store.join(STORE_FOLDER);
        let Ok(entries) = fs::read_dir(&path) else { return Ok(None) };
        let files = entries.flatten().map(|entry| entry.path());
        let mut paths = [path.clone()].into_iter().chain(files);
        if let Err(error) = paths.try_for_each(|path| root_owned(&path, Missing::Refuse).map(drop))
        {
            warn(&format!("ignored {}: {error:#}; name it with --rules to use it", path.display()));
            return Ok(None);
        }
        Self::read(&path).map(Some)
    }

    /// Adds the folder's findings and silences to those that the database has.
    pub fn apply(&self, database: &Database) -> Result<()> {
        #[derive(Deserialize)]
        struct Name {
            rule: String,
        }
        let known = database.all::<Name>(sql!("answer/rules"), ())?;
        let mut known: HashSet<_> = known.into_iter().map(|name| name.rule).collect();
        if let Some(rule) = self.rules.iter().find(|rule| !known.insert(rule.name.clone())) {
            bail!("two rules are named {}; rename the one in {}", rule.name, self.path.display());
        }
        if let Some(Silence { rule, .. }) =
            self.silences.iter().find(|it| !known.contains(&it.rule))
        {
            let file = self.path.join(SILENCES);
            bail!(
                "{} silences `{rule}`, which is no rule; see `agentlog findings --list`",
                file.display()
            );
        }
        run(database, &self.rules)?;
        self.silences.iter().try_for_each(|it| database.execute(sql!("answer/add_silence"), it))
    }

    /// Refuses a folder that the session changed, as it could have silenced its own findings.
    pub fn ensure_untouched(&self, database: &Database) -> Result<()> {
        ensure_untouched(database, &[&self.path, &self.path.join(SILENCES)], "these rules")
    }
}

/// Refuses to judge sessions by files that one of them changed.
pub fn ensure_untouched(database: &Database, files: &[&Path], what: &str) -> Result<()> {
    #[derive(Deserialize)]
    struct Change {
        seq: u64,
        path: String,
    }
    let spellings =
        files.iter().flat_map(|file| [std::path::absolute(file), fs::canonicalize(file)]);
    let paths: Vec<_> = spellings.flatten().map(text::from_os).collect();
    match database.first(sql!("answer/changed_below"), json!({ "paths": paths }))? {
        None => Ok(()),
        Some(Change { seq, path }) => bail!(
            "the session itself changed {path} (#{seq}), so {what} cannot judge it\n\
             use a copy that it could not reach"
        ),
    }
}

/// Fills `raised_findings` from the built-in rules and the store's.
pub fn fill(database: &Database) -> Result<()> {
    // Nearly every rule needs these two, and they have little in common.
    database.each(&["program_spans", "path_writes"], |database, name| database.define(name))?;
    run(database, &Rule::built_in().collect::<Vec<_>>())?;
    let Some(verified) = database.sessions().first() else { return Ok(()) };
    Folder::of_store(verified.session.store().path())?.map_or(Ok(()), |it| it.apply(database))
}

fn run(database: &Database, rules: &[Rule]) -> Result<()> {
    database.execute(sql!("answer/add_rules"), json!({ "rules": rules }))?;
    database.each(rules, |database, rule| rule.run(database))?;
    if !database.sessions().iter().any(has_holes) {
        return Ok(());
    }
    let needs = rules.iter().map(|rule| json!({ "rule": rule.name, "needs": rule.needs }));
    database.execute(sql!("answer/withdraw"), json!({ "rules": Vec::from_iter(needs) }))
}

fn read_silences(file: &Path) -> Result<Vec<Silence>> {
    let Silences { silence } = toml::from_str(&read_text(file)?)?;
    if let Some(Silence { rule, .. }) = silence.iter().find(|it| it.reason.trim().is_empty()) {
        bail!("the silence of `{rule}` has an empty reason; say why it is harmless");
    }
    Ok(silence)
}

fn read_text(file: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    layout::open_named(file)?.read_to_end(&mut bytes)?;
    let text = text::from_edited(&bytes);
    ensure!(!text.contains(char::REPLACEMENT_CHARACTER), "it is not UTF-8; save it as that");
    Ok(text)
}

#[cfg(test)]
mod tests {
    use agentlog_ledger::Close;
    use agentlog_ledger::store::fixture::Fixture;

    use super::*;

    /// Most are skipped for most sessions, so a slip in one could go unnoticed for long.
    #[test]
    fn every_view_and_rule_can_be_computed() {
        let mut fixture = Fixture::default();
        let (id, mut writer) = fixture.begin(&[]);
        writer.close(0, Close::ENDED).unwrap();
        let verified = fixture.store().session(id).unwrap().verified(false).unwrap();
        let database = Database::open([verified]).unwrap();
        for name in catalog::DEFINITIONS.keys() {
            database.define(name).unwrap();
        }
        for rule in Rule::built_in() {
            Rule { only_if: None, ..rule }.run(&database).unwrap();
        }
    }
}
