-- Writes the rows of $view whose ledger line the filters chose. The file $chosen has those lines.
COPY (FROM query_table($view) WHERE seq IN (SELECT seq FROM read_parquet($chosen)))
TO $path (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false);
