//! Writes rows as a table, JSON, JSON lines or CSV.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};

use agentlog_ledger::text::printable;
use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;
use serde_json::Value;

use super::table::Table;
use super::{json, shell_words};
use crate::analysis::time_value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Aligned columns, for people
    #[default]
    Table,
    /// One array of objects
    Json,
    /// One object a line
    Jsonl,
    /// Safe to open in a spreadsheet
    Csv,
}

/// Prints a query's rows on stdout.
pub fn print_rows(format: Format, rows: crate::analysis::Rows) -> Result<()> {
    let mut writer = RowWriter::new(BufWriter::new(io::stdout().lock()), format, rows.columns())?;
    for row in rows {
        writer.write(&row?)?;
    }
    Ok(writer.finish()?)
}

const TIMES: [&str; 5] = ["time", "started", "ended", "since", "until"];

/// Prints structs on stdout. `columns` chooses and orders their fields.
pub fn print_records<T: Serialize>(
    format: Format,
    columns: &[&str],
    records: impl IntoIterator<Item = T>,
) -> Result<()> {
    let mut writer = RowWriter::new(BufWriter::new(io::stdout().lock()), format, columns)?;
    for record in records {
        let record = serde_json::to_value(record)?;
        // A struct's times would otherwise lose their trailing zeros, unlike a query's.
        let time = |name| record[name].as_str().filter(|_| TIMES.contains(&name))?.parse().ok();
        let cell = |&name| time(name).map_or_else(|| record[name].clone(), time_value);
        writer.write(&columns.iter().map(cell).collect::<Vec<_>>())?;
    }
    Ok(writer.finish()?)
}

/// Streams rows in bounded memory. Nothing is complete until [`Self::finish`].
pub struct RowWriter<W: Write> {
    out: W,
    format: Format,
    columns: Vec<String>,
    table: Table,
    is_empty: bool,
}

impl<W: Write> RowWriter<W> {
    pub fn new(mut out: W, format: Format, columns: &[impl AsRef<str>]) -> io::Result<Self> {
        let columns: Vec<_> = columns.iter().map(|name| name.as_ref().to_owned()).collect();
        if format == Format::Csv {
            write_csv(&mut out, columns.iter().map(|name| spreadsheet_text(name)))?;
        }
        Ok(Self { out, format, table: Table::new(&columns), columns, is_empty: true })
    }

    pub fn write(&mut self, row: &[Value]) -> io::Result<()> {
        let is_first = std::mem::replace(&mut self.is_empty, false);
        let object = json::Object(&self.columns, row);
        match self.format {
            Format::Table => self.table.write(&mut self.out, row),
            Format::Csv => write_csv(&mut self.out, row.iter().map(csv_cell)),
            Format::Jsonl => json::write_line(&mut self.out, &object),
            Format::Json => {
                self.out.write_all(if is_first { b"[\n" } else { b",\n" })?;
                json::write(&mut self.out, &object)
            }
        }
    }

    /// Passes on the rows so far. A table keeps them, to measure its columns.
    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    pub fn finish(mut self) -> io::Result<()> {
        match self.format {
            Format::Table => self.table.flush(&mut self.out)?,
            Format::Json => self.out.write_all(if self.is_empty { b"[]\n" } else { b"\n]\n" })?,
            Format::Jsonl | Format::Csv => {}
        }
        self.out.flush()
    }
}

/// A value as people read it, with nothing in it that could steer a terminal.
pub fn cell(value: &Value) -> String {
    let text = match value {
        Value::Null => return "-".into(),
        Value::String(text) => Cow::Borrowed(text.as_str()),
        Value::Array(items) if items.iter().all(Value::is_string) => {
            shell_words(items.iter().filter_map(Value::as_str)).into()
        }
        _ => value.to_string().into(),
    };
    printable(&text).into_owned()
}

fn csv_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => spreadsheet_text(text),
        _ => json::to_string(value),
    }
}

/// A spreadsheet runs a cell that begins with one of `=+-@`, unless an apostrophe comes first.
pub fn spreadsheet_text(text: &str) -> String {
    let text = printable(text);
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula { format!("'{text}") } else { text.into_owned() }
}

fn write_csv(out: &mut impl Write, cells: impl ExactSizeIterator<Item = String>) -> io::Result<()> {
    // An empty line would be skipped, where a row of one empty cell is meant.
    let is_alone = cells.len() == 1;
    for (at, cell) in cells.enumerate() {
        let separator = if at == 0 { "" } else { "," };
        // Some locales split at semicolons, which would let a formula begin inside a cell.
        if cell.contains([',', ';', '"']) || (is_alone && cell.is_empty()) {
            write!(out, "{separator}\"{}\"", cell.replace('"', "\"\""))?;
        } else {
            write!(out, "{separator}{cell}")?;
        }
    }
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn written(format: Format, rows: &[[Value; 2]]) -> String {
        let mut out = Vec::new();
        let mut writer = RowWriter::new(&mut out, format, &["a", "b"]).unwrap();
        rows.iter().for_each(|row| writer.write(row).unwrap());
        writer.finish().unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn csv_holds_no_formula_and_keeps_numbers() {
        let rows = [[json!("=1+1"), json!(-1)], [json!(" @x;y"), json!(["-r", "a\"b"])]];
        let expected = "a,b\n'=1+1,-1\n\"' @x;y\",\"[\"\"-r\"\",\"\"a\\\"\"b\"\"]\"\n";
        assert_eq!(written(Format::Csv, &rows), expected);
    }

    #[test]
    fn no_format_passes_a_control_character_and_json_stays_exact() {
        let hostile = "\x1b[2J\u{9b}\u{7f}\u{202e}\u{e0041}\r";
        let rows = [[json!(hostile), json!([hostile])]];
        for format in Format::value_variants() {
            let text = written(*format, &rows).replace('\n', "");
            assert!(!text.chars().any(agentlog_ledger::text::is_deceptive), "{text:?}");
        }
        let parsed: Value = serde_json::from_str(&written(Format::Json, &rows)).unwrap();
        assert_eq!(parsed, json!([{"a": hostile, "b": [hostile]}]));
    }

    #[test]
    fn a_table_aligns_wide_characters_and_numbers() {
        let rows = [[json!(1), json!("日本")], [json!(100), json!(["a b", ""])]];
        assert_eq!(written(Format::Table, &rows), "  a  b\n  1  日本\n100  'a b' ''\n");
    }

    #[test]
    fn no_rows_is_still_a_whole_document() {
        assert_eq!(written(Format::Json, &[]), "[]\n");
        assert_eq!(written(Format::Csv, &[]), "a,b\n");
    }
}
