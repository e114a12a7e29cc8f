-- What the ledger knows a file to have held, oldest first, or the content with a given hash.
-- A version that says that there was no such file has no `content`.
WITH known AS (
    SELECT seq, kind, data, unnest(if(kind IN ('script', 'text'), ['content'], ['before', 'after'])) AS side
    FROM lines
    WHERE kind IN ('script', 'version', 'text', 'added_lines')
        -- A scrubbed copy must not stand in for an exact one.
        AND (kind IN ('script', 'version') OR contains(data, '"hash":"' || $hash || '"') OR kind = 'added_lines'
            AND $path NOT IN (SELECT data ->> 'path' FROM lines WHERE kind = 'version'))
)
SELECT side, data -> side AS content, (data ->> 'stale') IS NOT NULL AS stale
FROM known
WHERE (data ->> 'path') = $path OR ((data -> side) ->> 'hash') = $hash
ORDER BY seq, side DESC;
