-- The edges from programs to the files that they wrote.
CREATE TABLE write_edges AS
WITH writes AS (
    SELECT session, run, path, min(path_writes.seq) AS seq
    FROM path_writes
    ASOF JOIN programs USING (session, process, seq)
    WHERE op = 'open' AND area NOT IN ('kernel', 'git', 'node_modules', 'Python packages')
    GROUP BY ALL
)
SELECT session, node AS source, path AS target, 'write' AS via, seq, until,
    count(*) OVER (PARTITION BY session, run) > 8 AS one_of_many
FROM writes
JOIN flow_programs USING (session, run)
-- A shell opens a file for the command whose output it redirects.
WHERE NOT (is_shell AND (session, path) IN (SELECT (session, target) FROM stream_edges WHERE via = 'stdout'));
