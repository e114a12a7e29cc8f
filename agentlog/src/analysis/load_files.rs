//! Loads the lines about files: from the index where it matches its seals, else from the ledger.

use agentlog_ledger::index::{Index, Shapes, is_file_kind};
use agentlog_ledger::store::Verified;
use anyhow::Result;
use duckdb::{Appender, params};
use serde_json::json;

use super::Database;
use super::load::{Stretch, path_of, read_ledger};

/// Where one stretch's rows went.
struct Loaded {
    session: String,
    shapes: String,
    /// The path of its Parquet. Without one, its rows are in `loaded_file_rows`.
    parquet: Option<std::path::PathBuf>,
}

impl Database {
    pub(super) fn load_files(&self) -> Result<()> {
        let (sessions, numbered) = (&self.sessions, Vec::from_iter(self.stretches.iter().zip(0..)));
        let loaded = self.on_each_core(&numbered, |connection, share| {
            let mut rows = connection.appender("loaded_file_rows")?;
            let each = share.iter().map(|&(stretch, number)| {
                load(&sessions[stretch.session], stretch, number, &mut rows)
            });
            let loaded = each.collect::<Result<Vec<_>>>()?;
            rows.flush()?;
            Ok(loaded)
        })?;
        let mut stretches = self.connection.appender("loaded_stretches")?;
        let mut shapes = self.connection.appender("loaded_shapes")?;
        let (mut paths, mut next_shape) = (Vec::new(), 0);
        for (loaded, number) in loaded.into_iter().flatten().zip(0..) {
            let file_index = loaded.parquet.is_some().then_some(paths.len());
            stretches.append_row(params![number, file_index, next_shape])?;
            paths.extend(loaded.parquet);
            for shape in loaded.shapes.split_terminator('\n') {
                let (kind, rest) = shape.split_once(' ').unwrap_or_default();
                shapes.append_row(params![next_shape, loaded.session, kind, rest])?;
                next_shape += 1;
            }
        }
        stretches.flush()?;
        shapes.flush()?;
        if paths.is_empty() {
            return Ok(());
        }
        self.execute(sql!("load/list_parts"), json!({ "paths": paths }))?;
        self.run_script(sql!("load/use_parts"))
    }
}

fn load(
    verified: &Verified,
    stretch: &Stretch,
    number: i32,
    rows: &mut Appender,
) -> Result<Loaded> {
    let session = verified.session.id().to_string();
    let from_index = || {
        let ((part, copy), index) = (stretch.indexed.as_ref()?, Index::open(verified)?);
        index.copy_rows(part, copy)?;
        Some((index.shapes(part)?, path_of(copy)))
    };
    if let Some((shapes, path)) = from_index() {
        return Ok(Loaded { session, shapes, parquet: Some(path) });
    }
    let mut shapes = Shapes::default();
    read_ledger(verified, stretch.seqs.clone(), |seq, kind, line| {
        if is_file_kind(kind) {
            let row = shapes.split(kind, line);
            rows.append_row(params![number, seq, row.time, row.process, &*row.path, row.shape])?;
        }
        Ok(())
    })?;
    Ok(Loaded { session, shapes: shapes.text().to_owned(), parquet: None })
}
