-- A row if DuckDB has its ICU extension, which adds this setting. The `bundled` build has not.
SELECT name FROM duckdb_settings() WHERE lower(name) = 'timezone';
