-- Every line of the ledger, of any kind, with the whole line as `data`.
CREATE VIEW events AS
FROM lines
UNION ALL
SELECT
    session,
    seq,
    wall_time(started_ns, time),
    process,
    kind,
    -- The line is put together again exactly as it was split.
    try_cast(if(rest ^@ '{', rest, concat(
        '{"kind":"', kind, '","time":', time, ',"process":', process, ',"path":"', path, '"', rest
    )) AS JSON)
FROM file_rows
JOIN file_shapes USING (shape);
