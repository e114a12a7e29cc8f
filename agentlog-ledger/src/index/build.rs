//! Gathers lines into one part, and writes it.

use std::fmt::Write;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::column::writer::ColumnWriterImpl;
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int32Type, Int64Type};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use super::{FORMAT, KEY_BYTES, Part, Section, Shapes, is_file_kind};
use crate::format::{kind_of, random};

/// What no part covers is loaded from the ledger, so this bounds the work of a live query.
const FULL_LINES: u64 = 128 << 10;
/// With this, it bounds the recorder's memory.
const FULL_BYTES: usize = 8 << 20;

const SCHEMA: &str = "message rows {
    required int64 seq;
    required int64 time;
    required int64 process;
    required binary path (STRING);
    required int32 shape;
}";

#[derive(Default)]
pub struct Builder {
    first: u64,
    end: u64,
    lines: String,
    shapes: Shapes,
    seqs: Vec<i64>,
    times: Vec<i64>,
    processes: Vec<i64>,
    shape_numbers: Vec<i32>,
    paths: String,
    path_lengths: Vec<u32>,
}

impl Builder {
    /// The part that follows this one.
    pub fn successor(&self) -> Self {
        Self { first: self.end, end: self.end, ..Self::default() }
    }

    pub fn push(&mut self, seq: u64, line: &str) {
        self.end = seq + 1;
        let Some(kind) = kind_of(line.as_bytes()).filter(|kind| is_file_kind(kind)) else {
            let _ = writeln!(self.lines, "{seq} {line}");
            return;
        };
        let row = self.shapes.split(kind, line);
        self.seqs.push(seq as i64);
        self.times.push(row.time);
        self.processes.push(row.process);
        self.shape_numbers.push(row.shape);
        self.paths += &row.path;
        self.path_lengths.push(row.path.len() as u32);
    }

    pub fn count(&self) -> u64 {
        self.end - self.first
    }

    pub fn is_full(&self) -> bool {
        self.count() >= FULL_LINES
            || self.lines.len() + self.shapes.text().len() + self.paths.len() >= FULL_BYTES
    }

    /// Appends the part to the index. It is not synced: one that a crash damages is not used.
    pub fn write(&self, index: &File) -> Result<Part> {
        let (key, offset) = (random(), index.metadata()?.len());
        let mut end = offset + KEY_BYTES;
        let mut section = |bytes: Vec<u8>| -> Result<Section> {
            index.write_all_at(&bytes, end)?;
            let (offset, length) = (end, bytes.len() as u64);
            end += length;
            Ok(Section { offset, length, hash: blake3::keyed_hash(&key, &bytes).into() })
        };
        index.write_all_at(&key, offset)?;
        Ok(Part {
            format: FORMAT,
            first: self.first,
            end: self.end,
            offset,
            lines: section(zstd::bulk::compress(self.lines.as_bytes(), 1)?)?,
            shapes: section(zstd::bulk::compress(self.shapes.text().as_bytes(), 1)?)?,
            rows: section(self.parquet()?)?,
        })
    }

    fn parquet(&self) -> Result<Vec<u8>> {
        // With every path in a dictionary, DuckDB tests a pattern once for each distinct one.
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_dictionary_page_size_limit(4 * FULL_BYTES)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_column_statistics_enabled("path".into(), EnabledStatistics::None);
        for rising in ["seq", "time"] {
            properties = properties
                .set_column_dictionary_enabled(rising.into(), false)
                .set_column_encoding(rising.into(), Encoding::DELTA_BINARY_PACKED);
        }
        let schema = Arc::new(parse_message_type(SCHEMA)?);
        let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build()))?;
        let mut group = file.next_row_group()?;
        for numbers in [&self.seqs, &self.times, &self.processes] {
            column::<Int64Type>(&mut group, |out| out.write_batch(numbers, None, None))?;
        }
        column::<ByteArrayType>(&mut group, |out| self.write_paths(out))?;
        column::<Int32Type>(&mut group, |out| out.write_batch(&self.shape_numbers, None, None))?;
        group.close()?;
        Ok(file.into_inner()?)
    }

    fn write_paths(&self, out: &mut ColumnWriterImpl<ByteArrayType>) -> Written {
        let mut rest = self.paths.as_bytes();
        for lengths in self.path_lengths.chunks(1024) {
            let paths = lengths.iter().filter_map(|&length| rest.split_off(..length as usize));
            out.write_batch(&paths.map(ByteArray::from).collect::<Vec<_>>(), None, None)?;
        }
        Ok(self.path_lengths.len())
    }
}

type Written = parquet::errors::Result<usize>;

fn column<T: DataType>(
    group: &mut SerializedRowGroupWriter<Vec<u8>>,
    fill: impl FnOnce(&mut ColumnWriterImpl<T>) -> Written,
) -> Result<()> {
    let mut column = group.next_column()?.context("the schema has too few columns")?;
    fill(column.typed())?;
    Ok(column.close()?)
}
