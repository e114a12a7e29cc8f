-- The lines about files, which are most of a ledger. The loader fills these only when asked.
-- Each line is a row of what is new in it, and a shape that many rows share: see index/shape.rs.

-- The rows that no index part supplies.
CREATE TABLE loaded_file_rows (
    stretch INTEGER, seq BIGINT, time BIGINT, process BIGINT, path VARCHAR, shape INTEGER
);

-- Each stretch of a ledger numbers its shapes from 0. `file_index` is its part's, if it has one.
CREATE TABLE loaded_stretches (stretch INTEGER, file_index BIGINT, first_shape INTEGER);

-- `rest` is what follows the path, or else the whole line.
CREATE TABLE loaded_shapes (shape INTEGER, session VARCHAR, kind VARCHAR, rest VARCHAR);

CREATE VIEW ledger_file_rows AS
SELECT seq, time, process, path, first_shape + shape AS shape
FROM loaded_file_rows
JOIN loaded_stretches USING (stretch);

-- load/use_parts.sql replaces this when there is an index.
CREATE VIEW file_rows AS FROM ledger_file_rows;
