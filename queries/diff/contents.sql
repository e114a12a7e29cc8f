-- What the ledger knows a file to have held, oldest first, or the content with a given hash.
-- A version that says that there was no such file has no `content`.
WITH known AS (
    SELECT seq, kind, data, unnest(if(kind = 'script', ['content'], ['before', 'after'])) AS side
    FROM lines
    WHERE kind IN ('script', 'version')
)
SELECT side, data -> side AS content, (data ->> 'stale') IS NOT NULL AS stale
FROM known
WHERE (data ->> 'path') = $path OR ((data -> side) ->> 'hash') = $hash
ORDER BY seq, side DESC;
