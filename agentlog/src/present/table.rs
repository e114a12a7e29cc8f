//! Aligns rows for people, without holding a long result in memory or cutting any value.

use std::io::{self, Write};

use agentlog_ledger::text::printable;
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::rows::cell;

/// How many rows are measured together.
const PAGE: usize = 2000;
/// A longer cell pushes the rest of its own row aside, not the whole column.
const WIDEST: usize = 64;

pub struct Table {
    widths: Vec<usize>,
    is_numeric: Vec<bool>,
    waiting: Vec<Vec<String>>,
}

impl Table {
    pub fn new(columns: &[String]) -> Self {
        let header = columns.iter().map(|name| printable(name).into_owned()).collect();
        let count = columns.len();
        Self { widths: vec![0; count], is_numeric: vec![false; count], waiting: vec![header] }
    }

    pub fn write(&mut self, out: &mut impl Write, row: &[Value]) -> io::Result<()> {
        for (is_numeric, value) in self.is_numeric.iter_mut().zip(row) {
            *is_numeric |= value.is_number();
        }
        self.waiting.push(row.iter().map(cell).collect());
        if self.waiting.len() < PAGE { Ok(()) } else { self.flush(out) }
    }

    pub fn flush(&mut self, out: &mut impl Write) -> io::Result<()> {
        for row in &self.waiting {
            for (width, cell) in self.widths.iter_mut().zip(row) {
                *width = cell.width().clamp(*width, WIDEST);
            }
        }
        for row in self.waiting.drain(..) {
            for (at, cell) in row.iter().enumerate() {
                let padding = self.widths[at].saturating_sub(cell.width());
                let is_last = at + 1 == row.len();
                let (before, after) = match self.is_numeric[at] {
                    true => (padding, 0),
                    false => (0, if is_last { 0 } else { padding }),
                };
                let end = if is_last { "\n" } else { "  " };
                write!(out, "{:before$}{cell}{:after$}{end}", "", "")?;
            }
        }
        Ok(())
    }
}
