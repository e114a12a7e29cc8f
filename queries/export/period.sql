-- Writes the rows of $view from $since and before $until. Either may be NULL.
COPY (
    FROM query_table($view)
    WHERE (time < $since::TIMESTAMP) IS NOT TRUE AND (time >= $until::TIMESTAMP) IS NOT TRUE
)
TO $path (FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false);
