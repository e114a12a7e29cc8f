-- Adds the rows of the index to those that came from ledgers.
SET VARIABLE loaded_parts = (FROM loaded_parts);

CREATE OR REPLACE VIEW file_rows AS
SELECT seq, time, process, path, first_shape + shape AS shape
FROM (SELECT *, file_index::BIGINT AS file_index FROM read_parquet(getvariable('loaded_parts')))
JOIN loaded_stretches USING (file_index)
UNION ALL
FROM ledger_file_rows;
