-- Every path that was opened for writing, made, changed, moved or deleted.
WITH writes AS MATERIALIZED (
    SELECT session, seq, time, process, op, real_path, real_target
    FROM file_acts
    WHERE error IS NULL AND writes
)
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    path,
    list_sort(list(DISTINCT op)) AS ops,
    count(*) AS times,
    list_sort(list(DISTINCT exe) FILTER (exe IS NOT NULL)) AS programs
FROM (
    SELECT session, seq, time, process, op, real_path AS path FROM writes
    UNION ALL
    SELECT session, seq, time, process, op, real_target FROM writes WHERE op = 'rename'
)
ASOF LEFT JOIN exes USING (session, process, seq)
GROUP BY session, path
ORDER BY session, path;
