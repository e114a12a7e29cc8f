//! A locked-down DuckDB that defines each view when a query first needs it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use duckdb::types::Value as SqlValue;
use duckdb::{Config, Connection, Statement, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::catalog::{self, DEFINITIONS};
use super::load::Stretch;
use super::named::View;
use super::rows::Rows;
use crate::store::Verified;

pub struct Database {
    pub(super) connection: Connection,
    pub(super) sessions: Vec<Verified>,
    pub(super) stretches: Vec<Stretch>,
    /// The files of `queries/views/` that have run, or are on their way.
    defined: RefCell<HashSet<String>>,
}

impl Database {
    /// A database of no sessions, which must be locked before it runs a query.
    pub(super) fn unlocked() -> Result<Self> {
        let config = Config::default()
            .enable_autoload_extension(false)?
            .with("allow_community_extensions", "false")?
            .with("allow_persistent_secrets", "false")?
            // Otherwise a big query would leave evidence in the current directory.
            .with("temp_directory", "")?;
        let connection = Connection::open_in_memory_with_flags(config);
        let connection = connection.context("cannot start DuckDB")?;
        connection.execute_batch(sql!("load/tables"))?;
        Ok(Self {
            connection,
            sessions: Vec::new(),
            stretches: Vec::new(),
            defined: RefCell::default(),
        })
    }

    /// Shuts out every file but these, for good.
    pub(super) fn lock(&self, allowed: &[PathBuf]) -> Result<()> {
        self.execute(sql!("load/allow"), serde_json::json!({ "paths": allowed }))?;
        Ok(self.connection.execute_batch(sql!("load/lock"))?)
    }

    /// Streams the rows of embedded SQL.
    ///
    /// `parameters` is `()`, or a struct or JSON object whose fields fill the `$name`s. One that is
    /// left out is NULL. A list arrives as JSON text, so write `$name::JSON::VARCHAR[]`.
    pub fn rows(&self, sql: &str, parameters: impl Serialize) -> Result<Rows<'_>> {
        self.define_needed(sql)?;
        let _t = T::new(&format!(
            "{} {}",
            &sql[..40.min(sql.len())].replace('\n', " "),
            serde_json::to_value(&parameters)?["rule"]
        ));
        let (mut statement, values) = self.prepare(sql, parameters)?;
        statement.stream_arrow(params_from_iter(values)).map(drop).map_err(explain)?;
        Ok(Rows::new(statement))
    }

    /// Every row, as a struct whose fields are named after the columns.
    pub fn all<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: impl Serialize,
    ) -> Result<Vec<T>> {
        self.rows(sql, parameters)?.deserialize().collect()
    }

    /// The first row, if there is one.
    pub fn first<T: DeserializeOwned>(
        &self,
        sql: &str,
        parameters: impl Serialize,
    ) -> Result<Option<T>> {
        self.rows(sql, parameters)?.deserialize().next().transpose()
    }

    /// Runs SQL for its effect. Only its last statement can have parameters.
    pub fn execute(&self, sql: &str, parameters: impl Serialize) -> Result<()> {
        self.define_needed(sql)?;
        let _t = T::new(&format!(
            "{} {}",
            &sql[..40.min(sql.len())].replace('\n', " "),
            serde_json::to_value(&parameters)?["rule"]
        ));
        let (mut statement, values) = self.prepare(sql, parameters)?;
        statement.execute(params_from_iter(values)).map(drop).map_err(explain)
    }

    /// Makes ready whatever a person's SQL might use, however it is written.
    pub fn define_mentioned(&self, sql: &str) -> Result<()> {
        if catalog::asks_what_exists(sql) {
            View::all().try_for_each(|view| self.define(view.name))?;
        }
        catalog::mentioned_by(sql).into_iter().try_for_each(|name| self.define(name))
    }

    /// Creates a view, table or macro of `queries/views/`, and first all that it needs.
    pub fn define(&self, name: &str) -> Result<()> {
        let Some(file) = DEFINITIONS.get(name) else { return Ok(()) };
        if !self.defined.borrow_mut().insert(file.name.to_owned()) {
            return Ok(());
        }
        self.define_needed(file.sql)?;
        let _t = T::new(file.name);
        let result = self.connection.execute_batch(file.sql).map_err(explain);
        result.with_context(|| format!("cannot compute `{name}`"))?;
        match super::FILLED_BY_CODE.iter().find(|(table, _)| *table == file.name) {
            Some((_, fill)) => fill(self),
            None => Ok(()),
        }
    }

    fn define_needed(&self, sql: &str) -> Result<()> {
        catalog::needed_by(sql).into_iter().try_for_each(|name| self.define(name))
    }

    fn prepare(
        &self,
        sql: &str,
        parameters: impl Serialize,
    ) -> Result<(Statement<'_>, Vec<SqlValue>)> {
        self.define_needed(sql)?;
        let statement = self.connection.prepare(sql).map_err(explain)?;
        let parameters = serde_json::to_value(parameters)?;
        let values = (1..=statement.parameter_count())
            .map(|at| Ok(sql_value(&parameters[statement.parameter_name(at)?])))
            .collect::<Result<_>>()?;
        Ok((statement, values))
    }
}

fn sql_value(value: &Value) -> SqlValue {
    match value {
        Value::Null => SqlValue::Null,
        Value::Bool(flag) => SqlValue::Boolean(*flag),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => SqlValue::BigInt(integer),
            None => SqlValue::Double(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => SqlValue::Text(text.clone()),
        Value::Array(_) | Value::Object(_) => SqlValue::Text(value.to_string()),
    }
}

/// Keeps DuckDB's message, and drops the error code beneath it, which is always the same.
pub(super) fn explain(error: duckdb::Error) -> anyhow::Error {
    anyhow!("{error}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::analysis::named::{NamedQuery, parameters};

    fn empty() -> Database {
        let database = Database::unlocked().unwrap();
        database.lock(&[]).unwrap();
        database
    }

    fn value(sql: &str, parameters: Value) -> Value {
        empty().rows(sql, parameters).unwrap().next().unwrap().unwrap().into()
    }

    #[test]
    fn every_view_brings_in_all_that_it_needs() {
        for name in DEFINITIONS.keys() {
            empty().define(name).unwrap_or_else(|error| panic!("{error:#}"));
        }
    }

    #[test]
    fn every_named_query_runs_and_describes_itself() {
        let database = empty();
        for query in NamedQuery::all() {
            let rows = database.rows(query.sql, ()).and_then(Iterator::collect::<Result<Vec<_>>>);
            rows.unwrap_or_else(|error| panic!("{}: {error:#}", query.name));
            assert!(query.description().ends_with('.'), "{}", query.name);
            assert!(parameters(query.sql).iter().all(|it| !it.help.is_empty()), "{}", query.name);
        }
    }

    #[test]
    fn every_type_has_a_json_form() {
        let sql = "SELECT sum(2), 1.5, [[1], NULL], {a: [TIMESTAMP '2026-01-02 03:04:05']},
            MAP {1: 'x'}, '{\"k\": [1]}'::JSON, '[1]', DATE '2026-01-02', NULL::INT[],
            TIMESTAMPTZ '2026-01-02 03:00:00+01'";
        let expected = json!([2, 1.5, [[1], null], {"a": ["2026-01-02T03:04:05.000000Z"]},
            {"1": "x"}, {"k": [1]}, "[1]", "2026-01-02", null, "2026-01-02T02:00:00.000000Z"]);
        assert_eq!(value(sql, Value::Null), expected);
        assert!(value("FROM test_all_types()", Value::Null).is_array());
    }

    #[test]
    fn parameters_are_bound_by_name() {
        let sql = "SELECT $b + 1, $a, $list::JSON::VARCHAR[], $absent::INT, $b";
        let given = json!({"a": "'; --", "b": 1, "list": ["x", "y,z"]});
        assert_eq!(value(sql, given), json!([2, "'; --", ["x", "y,z"], null, 1]));
    }
}

struct T(String, f64);
fn cpu() -> f64 {
    let t = rustix::time::clock_gettime(rustix::time::ClockId::ProcessCPUTime);
    t.tv_sec as f64 * 1e3 + t.tv_nsec as f64 / 1e6
}
impl T {
    fn new(n: &str) -> Self {
        Self(n.into(), cpu())
    }
}
impl Drop for T {
    fn drop(&mut self) {
        if std::env::var_os("PROF").is_some() {
            eprintln!("{:7.1} {:7.1} {}", cpu() - self.1, cpu(), self.0);
        }
    }
}
