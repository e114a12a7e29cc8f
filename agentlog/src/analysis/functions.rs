//! Lends SQL what Rust knows of paths, hosts, commands and agents, so that each is defined once.
//!
//! Each function takes text, and gives NULL for any NULL.

use std::collections::HashMap;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};

use agentlog_agents::area::Area;
use agentlog_agents::sensitive;
use agentlog_ledger::event::{Kind, Line};
use agentlog_ledger::store::Verified;
use agentlog_patterns::command::{is_command_setting, source};
use agentlog_patterns::wildcard::{self, Reach, Whole};
use agentlog_patterns::worth::{self, Worth};
use agentlog_patterns::{host, path, shell};
use anyhow::Result;
use duckdb::Connection;
use duckdb::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Int32Array, RecordBatch, StringArray,
};
use duckdb::arrow::datatypes::DataType;
use duckdb::vscalar::{ArrowFunctionSignature, VArrowScalar};

use super::{known, runs};

pub fn register(connection: &Connection) -> Result<()> {
    add(connection, "kind_group", |[kind]| {
        Some(format!("{:?}", Kind::named(kind)?.group()).to_lowercase())
    })?;
    add(connection, "is_write", |[line]| Some(Line::parse(line).is_write()))?;

    let paths = Compiled::new(|key| {
        let (home, typed) = key.split_once('\0').unwrap_or_default();
        path::search(typed, home)
    });
    add(connection, "path_matches", move |[path, typed, home]| {
        Some(paths.get(&format!("{home}\0{typed}")).matches(path))
    })?;
    let hosts = Compiled::new(host::Search::new);
    add(connection, "host_matches", move |[host, typed]| Some(hosts.get(typed).matches(host)))?;
    add(connection, "names_loopback", |[host]| Some(host::is_loopback(host)))?;
    add(connection, "port_of", |[typed]| host::Host::parse(typed).ok()?.port.map(usize::from))?;
    let texts = Compiled::new(|typed| Whole::new(&wildcard::expression(typed, Reach::Anything)));
    add(connection, "text_matches", move |[text, typed]| Some(texts.get(typed).matches(text)))?;

    add(connection, "may_be_credential", |[path]| Some(sensitive::may_hold_credentials(path)))?;
    add(connection, "credential_class", |[path, home]| sensitive::credential_class(path, home))?;
    add(connection, "watched_class", |[path, home]| sensitive::watched_class(path, home))?;
    add(connection, "library_class", |[path]| sensitive::library_class(path))?;
    add(connection, "area_of", |[path, cwd, home]| {
        Some(Area::of(path, cwd, home).name().to_owned())
    })?;

    add(connection, "worth_of", |[path]| Some(Worth::of(path)?.name().to_owned()))?;
    add(connection, "is_scratch_name", |[name]| Some(worth::is_scratch_name(name)))?;

    add(connection, "describe_run", |[line]| runs::describe(line))?;
    add(connection, "code_dumps_environment", |[code]| Some(source::dumps_environment(code)))?;
    add(connection, "code_reads_settings", |[code]| Some(source::reads_settings(code)))?;
    add(connection, "is_command_setting", |[line]| Some(is_command_setting(line)))?;
    add(connection, "without_shell", |[text]| agentlog_agents::commands::without_shell(text))?;
    add(connection, "simple_commands", |[script]| {
        let lines: Vec<_> = shell::commands(script).iter().map(|it| it.words.join(" ")).collect();
        serde_json::to_string(&lines).ok()
    })?;
    add(connection, "known", |[what]| known::table(what))
}

/// Lends SQL the texts that are stored beside these sessions' ledgers.
pub fn register_texts(connection: &Connection, sessions: Arc<[Verified]>) -> Result<()> {
    add(connection, "stored_text", move |[session, hash]| {
        let verified = sessions.iter().find(|it| it.session.id().to_string() == session)?;
        Some(String::from_utf8_lossy(&verified.session.stored(hash).ok()?).into_owned())
    })
}

/// Patterns that are compiled once each, although they arrive with every row.
struct Compiled<T> {
    compile: fn(&str) -> T,
    known: Mutex<HashMap<String, Arc<T>>>,
}

impl<T> Compiled<T> {
    fn new(compile: fn(&str) -> T) -> Self {
        Self { compile, known: Mutex::default() }
    }

    fn get(&self, text: &str) -> Arc<T> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(text) {
            known.insert(text.into(), Arc::new((self.compile)(text)));
        }
        known[text].clone()
    }
}

/// What a function can give.
trait Output: Sized + 'static {
    const TYPE: DataType;
    fn column(values: impl Iterator<Item = Option<Self>>) -> ArrayRef;
}

impl Output for bool {
    const TYPE: DataType = DataType::Boolean;
    fn column(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
        Arc::new(BooleanArray::from(Vec::from_iter(values)))
    }
}

impl Output for usize {
    const TYPE: DataType = DataType::Int32;
    fn column(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
        Arc::new(Int32Array::from_iter(values.map(|value| i32::try_from(value?).ok())))
    }
}

impl Output for String {
    const TYPE: DataType = DataType::Utf8;
    fn column(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
        Arc::new(StringArray::from_iter(values))
    }
}

type Body<const N: usize, T> = dyn Fn([&str; N]) -> Option<T> + Send + Sync;

/// A function of `N` texts.
struct Function<const N: usize, T>(std::marker::PhantomData<T>);

fn add<const N: usize, T: Output>(
    connection: &Connection,
    name: &str,
    body: impl Fn([&str; N]) -> Option<T> + Send + Sync + 'static,
) -> Result<()> {
    let body: Arc<Body<N, T>> = Arc::new(body);
    Ok(connection.register_scalar_function_with_state::<Function<N, T>>(name, &Some(body))?)
}

impl<const N: usize, T: Output> VArrowScalar for Function<N, T> {
    type State = Option<Arc<Body<N, T>>>;

    fn invoke(body: &Self::State, input: RecordBatch) -> Result<ArrayRef, Box<dyn Error>> {
        let body = body.as_ref().ok_or("the function has no body")?;
        let columns: [&StringArray; N] = std::array::from_fn(|at| input.column(at).as_string());
        Ok(T::column((0..input.num_rows()).map(|row| {
            let is_given = columns.iter().all(|column| column.is_valid(row));
            is_given.then(|| body(columns.map(|column| column.value(row))))?
        })))
    }

    fn signatures() -> Vec<ArrowFunctionSignature> {
        vec![ArrowFunctionSignature::exact(vec![DataType::Utf8; N], T::TYPE)]
    }
}
