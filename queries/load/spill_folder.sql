-- Where DuckDB may put what does not fit in memory.
CREATE TABLE spill_folder AS SELECT $path::VARCHAR;
