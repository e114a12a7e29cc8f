//! Writes the `events` view as Parquet, a row group at a time.

use std::fs::File;
use std::mem;

use anyhow::{Context, Result};
use parquet::basic::{Compression, ZstdLevel};
use parquet::data_type::{ByteArray, ByteArrayType, DataType, Int64Type};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::parser::parse_message_type;

use crate::present::timeline::Entry;

/// The types that DuckDB gives the same columns in the other views.
const SCHEMA: &str = "message events {
    REQUIRED BINARY session (STRING);
    REQUIRED INT64 seq;
    REQUIRED INT64 time (TIMESTAMP(MICROS, false));
    OPTIONAL INT64 process;
    REQUIRED BINARY kind (STRING);
    REQUIRED BINARY data (JSON);
}";
/// The key in each file's metadata that says why the record is not whole.
pub const GAPS_KEY: &str = "agentlog";
/// A row group is written once its lines come to this size.
const GROUP_BYTES: usize = 16 << 20;

pub struct EventsFile {
    writer: SerializedFileWriter<File>,
    group: Group,
}

#[derive(Default)]
struct Group {
    session: Vec<ByteArray>,
    seq: Vec<i64>,
    time: Vec<i64>,
    process: Vec<i64>,
    has_process: Vec<i16>,
    kind: Vec<ByteArray>,
    data: Vec<ByteArray>,
    bytes: usize,
}

impl EventsFile {
    /// `gaps` goes into the metadata.
    pub fn new(file: File, gaps: Option<String>) -> Result<Self> {
        let compression = Compression::ZSTD(ZstdLevel::default());
        let metadata = gaps.map(|gaps| vec![KeyValue::new(GAPS_KEY.into(), gaps)]);
        let properties = WriterProperties::builder().set_compression(compression);
        let properties = properties.set_key_value_metadata(metadata).build();
        let schema = parse_message_type(SCHEMA)?;
        let writer = SerializedFileWriter::new(file, schema.into(), properties.into())?;
        Ok(Self { writer, group: Group::default() })
    }

    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        let (group, data) = (&mut self.group, serde_json::to_vec(&entry.data())?);
        group.bytes += data.len();
        group.session.push((*entry.session).into());
        group.seq.push(entry.seq.cast_signed());
        group.time.push(entry.time.as_microsecond());
        group.process.extend(entry.process.map(i64::from));
        group.has_process.push(entry.process.is_some().into());
        group.kind.push(entry.kind().into());
        group.data.push(data.into());
        if group.bytes >= GROUP_BYTES { self.write_group() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<()> {
        if !self.group.seq.is_empty() {
            self.write_group()?;
        }
        Ok(self.writer.close().map(drop)?)
    }

    fn write_group(&mut self) -> Result<()> {
        let (group, mut out) = (mem::take(&mut self.group), self.writer.next_row_group()?);
        column::<ByteArrayType>(&mut out, &group.session, None)?;
        column::<Int64Type>(&mut out, &group.seq, None)?;
        column::<Int64Type>(&mut out, &group.time, None)?;
        column::<Int64Type>(&mut out, &group.process, Some(&group.has_process))?;
        column::<ByteArrayType>(&mut out, &group.kind, None)?;
        column::<ByteArrayType>(&mut out, &group.data, None)?;
        Ok(out.close().map(drop)?)
    }
}

fn column<T: DataType>(
    group: &mut SerializedRowGroupWriter<File>,
    values: &[T::T],
    is_present: Option<&[i16]>,
) -> Result<()> {
    let mut column = group.next_column()?.context("the schema has no more columns")?;
    column.typed::<T>().write_batch(values, is_present, None)?;
    Ok(column.close()?)
}
