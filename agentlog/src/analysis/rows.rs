//! Streams a query's result as JSON values.

use std::ops::Range;

use anyhow::{Context, Result};
use duckdb::Statement;
use duckdb::arrow::array::{Array, ArrayRef, AsArray, StructArray};
use duckdb::arrow::compute::cast;
use duckdb::arrow::datatypes::{
    DataType, Float64Type, Int64Type, TimeUnit, TimestampMicrosecondType,
};
use duckdb::arrow::util::display::{ArrayFormatter, FormatOptions};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::database::explain;

/// The rows of one query. Running another on the same database ends them.
pub struct Rows<'a> {
    statement: Statement<'a>,
    columns: Vec<String>,
    holds_json: Vec<bool>,
    /// The first batch, which was fetched with the query so as to wait for its work there.
    first: Option<Option<StructArray>>,
    /// The rest of the current batch, by column.
    batch: Vec<std::vec::IntoIter<Value>>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(statement: Statement<'a>, first: Option<StructArray>) -> Self {
        let mut columns: Vec<String> = Vec::new();
        for name in statement.column_names() {
            // A JSON object could hold only one of two columns with the same name.
            let mut unique = name.clone();
            for copy in 1.. {
                if !columns.contains(&unique) {
                    break;
                }
                unique = format!("{name}_{copy}");
            }
            columns.push(unique);
        }
        let holds_json = (0..columns.len())
            .map(|at| statement.column_logical_type(at).get_alias().as_deref() == Some("JSON"))
            .collect();
        Self { statement, columns, holds_json, first: Some(first), batch: Vec::new() }
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Reads each row into a struct whose fields are named after the columns.
    pub fn deserialize<T: DeserializeOwned>(self) -> impl Iterator<Item = Result<T>> {
        let columns = self.columns.clone();
        self.map(move |row| {
            let object = columns.iter().cloned().zip(row?).collect();
            serde_json::from_value(Value::Object(object)).context("a row has an unexpected shape")
        })
    }

    fn next_row(&mut self) -> Result<Option<Vec<Value>>> {
        while self.batch.first().is_none_or(|column| column.len() == 0) {
            let next = self.first.take().map_or_else(|| self.statement.step(), Ok);
            let Some(batch) = next.map_err(explain)? else { return Ok(None) };
            self.batch.clear();
            for (column, &holds_json) in batch.columns().iter().zip(&self.holds_json) {
                let mut values = values(column)?;
                if holds_json {
                    values.iter_mut().for_each(parse_json);
                }
                self.batch.push(values.into_iter());
            }
        }
        Ok(self.batch.iter_mut().map(Iterator::next).collect())
    }
}

impl Iterator for Rows<'_> {
    type Item = Result<Vec<Value>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_row().transpose()
    }
}

fn parse_json(value: &mut Value) {
    if let Some(parsed) = value.as_str().and_then(|text| serde_json::from_str(text).ok()) {
        *value = parsed;
    }
}

/// A time as every output gives it: RFC 3339 in UTC, with microseconds.
pub fn time_value(time: Timestamp) -> Value {
    format!("{time:.6}").into()
}

fn values(array: &ArrayRef) -> Result<Vec<Value>> {
    use DataType::*;
    fn all<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Vec<Value> {
        items.into_iter().map(Into::into).collect()
    }
    let mut values = match array.data_type() {
        Null => vec![Value::Null; array.len()],
        Boolean => all(array.as_boolean()),
        Utf8 => all(array.as_string::<i32>()),
        Int8 | Int16 | Int32 | Int64 | UInt8 | UInt16 | UInt32 => {
            all(cast(array, &Int64)?.as_primitive::<Int64Type>())
        }
        Float32 | Float64 => all(cast(array, &Float64)?.as_primitive::<Float64Type>()),
        // `sum` gives a 128-bit integer, which arrives as a decimal.
        UInt64 | Decimal32(..) | Decimal64(..) | Decimal128(..) => {
            let mut numbers = as_text(array)?;
            numbers.iter_mut().for_each(parse_json);
            numbers
        }
        Timestamp(..) => {
            let micros = cast(array, &Timestamp(TimeUnit::Microsecond, None))?;
            let time = |micros| jiff::Timestamp::from_microsecond(micros).ok().map(time_value);
            all(micros.as_primitive::<TimestampMicrosecondType>().iter().map(|at| time(at?)))
        }
        List(_) => {
            let list = array.as_list::<i32>();
            let items = values(list.values())?;
            all(spans(list.value_offsets()).map(|span| items[span].to_vec()))
        }
        FixedSizeList(item, _) => values(&cast(array, &List(item.clone()))?)?,
        Map(..) => {
            let map = array.as_map();
            let (keys, items) = (as_text(map.keys())?, values(map.values())?);
            let entry = |at: usize| (keys[at].as_str().unwrap_or_default(), items[at].clone());
            spans(map.value_offsets()).map(|span| span.map(entry).collect()).collect()
        }
        Struct(fields) => {
            let mut objects = vec![serde_json::Map::new(); array.len()];
            for (at, (field, column)) in fields.iter().zip(array.as_struct().columns()).enumerate()
            {
                let name =
                    if field.name().is_empty() { at.to_string() } else { field.name().clone() };
                for (object, value) in objects.iter_mut().zip(values(column)?) {
                    object.insert(name.clone(), value);
                }
            }
            all(objects)
        }
        _ => as_text(array)?,
    };
    for (value, valid) in values.iter_mut().zip(array.logical_nulls().iter().flatten()) {
        if !valid {
            *value = Value::Null;
        }
    }
    Ok(values)
}

fn spans(offsets: &[i32]) -> impl Iterator<Item = Range<usize>> {
    offsets.windows(2).map(|pair| pair[0] as usize..pair[1] as usize)
}

fn as_text(array: &ArrayRef) -> Result<Vec<Value>> {
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
    // Only a date beyond any calendar has no text.
    Ok((0..array.len()).map(|at| formatter.value(at).try_to_string().ok().into()).collect())
}
