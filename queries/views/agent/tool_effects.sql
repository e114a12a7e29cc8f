-- Events of tools that run inside the agent's own process, joined by path or host, and time.
CREATE TABLE tool_effects AS
WITH
-- Telemetry's clock is only good to the millisecond, and its start of a call is an estimate.
calls AS (
    SELECT session, id, paths, host, writes, started,
        started - if(late, INTERVAL 1 SECOND, INTERVAL 0 SECONDS) AS opened,
        closed + if(late, INTERVAL 5 MILLISECONDS, INTERVAL 0 SECONDS) AS closed
    FROM reported_calls
),
named AS (
    SELECT session, id, writes, started, opened, closed, unnest(paths) AS named_path FROM calls
),
hosts AS (
    SELECT session, process FROM attributions WHERE role IN ('agent', 'other') OR method = 'time'
),
-- An editor writes `NAME.tmp…` and renames it, and may follow a symlink to get there.
touches AS (
    SELECT session, seq, time, process, path, NOT writes AS reads, unnest(list_distinct([
        path, real_path, target, name, regexp_replace(path, '\.(tmp\b|[^./]+\.tmp$)[^/]*$', '')
    ])) AS named_path
    FROM file_acts
    SEMI JOIN hosts USING (session, process)
    WHERE session IN (SELECT session FROM named)
),
reached AS (
    SELECT session, seq, time, process, coalesce(host, address) AS host FROM connections
    UNION ALL
    SELECT session, seq, time, process, lower(name) FROM lookups
),
matches AS (
    SELECT session, seq, time, process, path, 'path' AS method, id, started
    FROM touches
    JOIN named USING (session, named_path)
    WHERE time BETWEEN opened AND closed AND (writes OR reads)
    UNION ALL
    SELECT session, seq, time, process, NULL, 'host', id, started
    FROM reached
    SEMI JOIN hosts USING (session, process)
    JOIN calls USING (session, host)
    WHERE time BETWEEN opened AND closed
)
SELECT
    session,
    seq,
    time,
    process,
    path,
    if(count(DISTINCT id) = 1, min(id), NULL) AS tool_call,
    method,
    count(DISTINCT id) > 1 AS ambiguous,
    list_sort(list(DISTINCT id)) AS candidates
-- A call that had begun counts for more than one that only may have.
FROM (FROM matches QUALIFY started <= time OR NOT bool_or(started <= time) OVER (PARTITION BY session, seq))
GROUP BY session, seq, time, process, path, method;
