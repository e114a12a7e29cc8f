-- The files that each program read, of those that are the user's or that the session wrote.
-- It is empty for a session that contacted nobody, where no read can lead anywhere.
CREATE TABLE file_reads AS
WITH
wanted AS (
    SELECT session, path, area
    FROM file_counts
    WHERE session IN (
        SELECT session FROM connections JOIN actors USING (session, process) WHERE NOT is_agent AND protocol <> 'unix'
        UNION SELECT session FROM runs WHERE purpose = 'pusher'
    ) AND (
        area IN ('workspace', 'git', 'home', 'elsewhere', 'agent state') OR path ^@ '/etc/'
        OR (session, path) IN (SELECT (session, path) FROM path_writes WHERE area IN ('temporary', 'caches', 'build output'))
    )
),
reads AS (
    SELECT session, process, real_path AS path, min(seq) AS seq, max(seq) AS last_seq
    FROM files
    WHERE op = 'open' AND access <> 'write' AND error IS NULL AND NOT created
        AND NOT list_has_any(flags, ['path', 'directory']) AND (session, real_path) IN (SELECT (session, path) FROM wanted)
    GROUP BY ALL
)
SELECT session, run, path, area, min(reads.seq) AS seq, max(last_seq) AS last_seq
FROM reads
JOIN wanted USING (session, path)
ASOF JOIN programs USING (session, process, seq)
WHERE NOT is_agent
GROUP BY ALL;
