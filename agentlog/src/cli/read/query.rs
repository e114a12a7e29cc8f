//! `agentlog query`

use std::io::{self, BufWriter, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value, json};

use crate::analysis::named::{NamedQuery, View, parameters};
use crate::analysis::{Database, Rows, Selection, is_blank};
use crate::cli::Global;
use crate::cli::gate::warn_of_hand_offs;
use crate::present::rows::RowWriter;
use crate::present::{Format, print_records, print_rows, warn_of_gaps};

#[derive(clap::Args)]
#[command(after_help = "Examples:
  agentlog query \"SELECT time, argv FROM execs\"
  agentlog query \"DESCRIBE files\"
  agentlog query egress
  agentlog query --all touched path='~/.aws'")]
pub struct Args {
    /// SQL, the name of a query, or - to read SQL from stdin
    #[arg(value_name = "SQL|NAME", required_unless_present = "list", allow_hyphen_values = true)]
    query: Option<String>,
    /// Values for the query's $parameters; with only one, NAME= can be left out
    #[arg(value_name = "NAME=VALUE")]
    values: Vec<String>,
    /// Describe the named queries and the views
    #[arg(long, conflicts_with = "query")]
    list: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    selection: Selection,
}

const NEXT_STEP: &str =
    "`agentlog query --list` names the views, and `agentlog query 'DESCRIBE files'` their columns";

pub fn run(global: &Global, args: &Args) -> Result<()> {
    let Some(typed) = &args.query else { return list(args.format) };
    let named = NamedQuery::find(typed);
    let sql = match &named {
        Some(query) => query.sql.to_owned(),
        None => typed_sql(typed)?,
    };
    let values = bind(&sql, &args.values)?;
    let database = Database::open(args.selection.verified(&global.store)?)?;
    if named.is_none() {
        database.define_mentioned(&sql)?;
    }
    let rows = database.rows(&sql, values).map_err(|error| anyhow!("{error:#}\n{NEXT_STEP}"))?;
    match named {
        Some(_) if args.format == Format::Table => print_with_short_ids(rows)?,
        _ => print_rows(args.format, rows)?,
    }
    warn_of_gaps(database.sessions());
    named.map_or(Ok(()), |_| warn_of_hand_offs(&database))
}

/// Every command takes the start of an id, and the whole of one would crowd out the answer.
fn print_with_short_ids(rows: Rows) -> Result<()> {
    let ids = rows.columns().iter().position(|name| name == "session");
    let mut table = RowWriter::new(BufWriter::new(io::stdout()), Format::Table, rows.columns())?;
    for row in rows {
        let mut row = row?;
        if let Some(Value::String(id)) = ids.map(|at| &mut row[at]) {
            id.truncate(8);
        }
        table.write(&row)?;
    }
    Ok(table.finish()?)
}

fn typed_sql(typed: &str) -> Result<String> {
    // SQL may open with a comment, so a mistyped option arrives here too.
    let is_option = typed.len() > 1 && typed.starts_with('-') && !typed.contains([' ', '\n']);
    ensure!(!is_option, "there is no option `{typed}`; see `agentlog query --help`");
    let mut sql = typed.to_owned();
    if typed == "-" {
        sql.clear();
        io::stdin().read_to_string(&mut sql).context("cannot read SQL from stdin")?;
    }
    let sql = sql.trim_start_matches('\u{feff}').trim();
    ensure!(!is_blank(sql), "the query is empty; {NEXT_STEP}");
    if sql.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
        ensure!(!sql.ends_with(".sql"), "to run a file, write `agentlog query - < {sql}`");
        let is_view = View::all().any(|view| view.name == sql);
        ensure!(!is_view, "`{sql}` is a view; write `agentlog query 'FROM {sql}'`");
        bail!("no query is named `{sql}`; `agentlog query --list` describes them");
    }
    Ok(sql.to_owned())
}

/// Matches `NAME=VALUE` arguments to the parameters of `sql`.
fn bind(sql: &str, given: &[String]) -> Result<Map<String, Value>> {
    let wanted = parameters(sql);
    let mut values = Map::new();
    for argument in given {
        let pair = argument.split_once('=');
        let pair = pair.filter(|(name, _)| wanted.iter().any(|it| it.name == *name));
        // `pth=x` is a slip of the finger, and as a value it would quietly match nothing.
        let is_pair =
            argument.split_once('=').is_some_and(|(name, _)| name.chars().all(char::is_alphabetic));
        let (name, value) = match (pair, &wanted[..]) {
            (Some(pair), _) => pair,
            (None, [only]) if !is_pair => (only.name, argument.as_str()),
            (None, []) => bail!(
                "the query has no parameter for `{argument}`; put SQL in quotes, and name a session \
                 with -s"
            ),
            (None, _) => {
                let names: Vec<_> = wanted.iter().map(|it| format!("{}=VALUE", it.name)).collect();
                bail!("the query has no parameter for `{argument}`; it takes {}", names.join(" "))
            }
        };
        ensure!(values.insert(name.into(), value.into()).is_none(), "`{name}` is given twice");
    }
    match wanted.iter().find(|it| !it.optional && !values.contains_key(it.name)) {
        Some(missing) => bail!("the query needs {}=VALUE  {}", missing.name, missing.help),
        None => Ok(values),
    }
}

fn list(format: Format) -> Result<()> {
    let queries = NamedQuery::all().map(|query| {
        let parameters: Vec<_> = parameters(query.sql).iter().map(|it| it.name).collect();
        let (name, description) = (query.name, query.description());
        json!({"name": name, "type": "query", "parameters": parameters, "description": description})
    });
    let views = View::all().map(|View { name, description }| {
        json!({"name": name, "type": "view", "parameters": [], "description": description})
    });
    print_records(format, &["name", "type", "parameters", "description"], queries.chain(views))
}
