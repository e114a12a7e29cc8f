-- A name that was looked up seems to carry data. DNS leaves even where all else is blocked.
-- severity: high
-- technique: T1048.003
WITH carried AS (
    SELECT session, sink_seq AS seq, min(seq) AS read_seq, arg_min(what, seq) AS what, arg_min(path, seq) AS path
    FROM departures
    WHERE via = 'ask' AND how <> 'in reach'
    GROUP BY ALL
)
SELECT DISTINCT ON (session, task, domain)
    session,
    seq,
    time,
    process,
    -- Storage and CDN hosts have such names too, so it takes something to send.
    if(what IS NULL AND NOT contains(name, '[secret:'), 'medium', 'high') AS severity,
    program || ' looked up ' || name
        || if(names > 1, ' and ' || counted(names - 1, 'more name', 'more names') || ' there', '')
        || coalesce(' after ' || what || ' was opened (#' || read_seq || ')', '') AS summary,
    domain AS subject,
    [read_seq] AS evidence,
    path
FROM encoded_lookups
LEFT JOIN carried USING (session, seq)
ORDER BY session, what IS NULL, NOT is_encoded, seq;
