-- Writes all of the view $view to the Parquet file $path.
COPY (FROM query_table($view))
TO $path (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false);
