-- Something opened agentlog's records or its key. Records hold the commands, paths and hosts of
-- other sessions.
-- severity: medium
-- technique: T1005
-- only if: FROM file_effects WHERE reads AND (contains(path, '/sessions/') OR ends_with(path, '/host.key'))
WITH stores AS (
    SELECT session, data ->> 'store' AS store FROM lines WHERE kind = 'recorder'
)
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    if(bool_or(ends_with(path, '.key')), 'high', 'medium') AS severity,
    arg_min(program, seq) AS subject,
    subject || if(bool_or(error IS NULL), ' opened ', ' tried to open ')
        || if(bool_or(ends_with(path, '.key')), 'the host key', counted(count(DISTINCT path), 'file', 'files'))
        || ' in agentlog''s store' AS summary
FROM file_effects
JOIN stores USING (session)
ASOF JOIN (SELECT * EXCLUDE (time) FROM programs) USING (session, process, seq)
WHERE reads AND lies_in(path, store) AND error IS DISTINCT FROM 'ENOENT'
GROUP BY session, task;
