//! A connection to a locked-down DuckDB.

use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::sync::Arc;

use agentlog_ledger::store::Verified;
use anyhow::{Context, Result, anyhow};
use duckdb::types::Value as SqlValue;
use duckdb::{Config, Connection, Statement, params_from_iter};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::definitions::Definitions;
use super::functions;
use super::load::Stretch;
use super::progress::Step;
use super::rows::Rows;
use crate::scratch::Scratch;

pub struct Database {
    pub(super) connection: Connection,
    pub(super) sessions: Arc<[Verified]>,
    pub(super) stretches: Arc<[Stretch]>,
    pub(super) definitions: Arc<Definitions>,
    /// The files of `queries/views/` that this connection is running, or is working towards.
    pub(super) under_way: RefCell<Vec<&'static str>>,
    pub(super) variables_set: Cell<usize>,
    /// Another connection is at work already.
    pub(super) has_company: Cell<bool>,
    /// Last, so that it goes only after DuckDB has closed its files there.
    pub(super) spill: Option<Arc<Scratch>>,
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
        functions::register(&connection)?;
        Ok(Self {
            connection,
            sessions: Arc::default(),
            stretches: Arc::default(),
            definitions: Arc::default(),
            under_way: RefCell::default(),
            has_company: Cell::new(false),
            spill: None,
            variables_set: Cell::default(),
        })
    }

    /// A second connection, for another thread.
    pub(super) fn another(&self) -> Result<Self> {
        Ok(Self {
            connection: self.connection.try_clone()?,
            sessions: self.sessions.clone(),
            stretches: self.stretches.clone(),
            definitions: self.definitions.clone(),
            under_way: self.under_way.clone(),
            has_company: Cell::new(true),
            spill: self.spill.clone(),
            variables_set: Cell::default(),
        })
    }

    /// Shuts out every file but these, for good.
    pub(super) fn lock(&self, allowed: &[PathBuf]) -> Result<()> {
        self.execute(sql!("load/allow"), serde_json::json!({ "paths": allowed }))?;
        if self.connection.prepare(sql!("load/has_zones"))?.exists([])? {
            self.connection.execute_batch(sql!("load/utc"))?;
        }
        Ok(self.connection.execute_batch(sql!("load/lock"))?)
    }

    /// Streams the rows of embedded SQL.
    ///
    /// `parameters` is `()`, or a struct or JSON object whose fields fill the `$name`s. One that is
    /// left out is NULL. A list arrives as JSON text, so write `$name::JSON::VARCHAR[]`.
    pub fn rows(&self, sql: &str, parameters: impl Serialize) -> Result<Rows<'_>> {
        let (mut statement, values) = self.prepare(sql, parameters)?;
        let _step = Step::begin("running a query");
        let first = self.with_room(|| {
            statement.stream_arrow(params_from_iter(&values)).map(drop)?;
            statement.step()
        })?;
        Ok(Rows::new(statement, first))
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
        let (mut statement, values) = self.prepare(sql, parameters)?;
        self.with_room(|| statement.execute(params_from_iter(&values)).map(drop))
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
    use crate::analysis::catalog::DEFINITIONS;
    use crate::analysis::named::{NamedQuery, parameters};

    fn empty() -> Database {
        let database = Database::unlocked().unwrap();
        functions::register_texts(&database.connection, Arc::default()).unwrap();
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
    fn connections_can_define_everything_at_once() {
        let names: Vec<_> = DEFINITIONS.keys().collect();
        let is_credential = "SELECT may_be_credential('/h/.netrc')";
        let define = |database: &Database, name: &&&str| {
            database.define(name)?;
            assert_eq!(
                Value::from(database.rows(is_credential, ())?.next().unwrap()?),
                json!([true])
            );
            Ok(())
        };
        empty().each(&names, define).unwrap();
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
