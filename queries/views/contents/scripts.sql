-- Each version of a script that was run, from the workspace or newly written elsewhere.
CREATE VIEW scripts AS
SELECT
    session,
    seq,
    time,
    process,
    data ->> 'path' AS path,
    data ->> '$.content.hash' AS hash,
    try_cast(data ->> '$.content.size' AS BIGINT) AS size,
    (data ->> 'stale') IS NOT NULL AS stale,
    data ->> '$.content.missed' AS missed
FROM lines
WHERE kind = 'script';
