-- The lines about files, which are most of a ledger. The loader fills this only when it is needed.
CREATE TABLE loaded_file_lines (session VARCHAR, seq BIGINT, kind VARCHAR, line VARCHAR);
