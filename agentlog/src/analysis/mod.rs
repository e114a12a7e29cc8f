//! Loads verified ledgers into DuckDB and defines the views over them.
