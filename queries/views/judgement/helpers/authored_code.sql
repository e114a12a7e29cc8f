-- The text of each script that the session made and then ran. It is as much the agent's own word as
-- code on a command line is. A shell's script is left out, as its commands have lines of their own.
CREATE TABLE authored_code AS
WITH authored AS (
    SELECT session, written_programs.seq AS run, written_programs.process, path
    FROM written_programs
    JOIN runs USING (session, seq)
    WHERE script IS NOT NULL AND NOT is_shell AND NOT by_installer
        AND (session, path) IN (
            SELECT (session, path) FROM path_writes WHERE step = 'created'
            UNION SELECT (session, path) FROM changes WHERE change = 'created'
        )
),
kept AS (
    SELECT session, path, process, seq, hash FROM scripts WHERE hash IS NOT NULL
),
own AS (
    SELECT session, path, process, arg_max(hash, seq) AS own_hash FROM kept GROUP BY ALL
)
SELECT session, run, stored_text(session, coalesce(own_hash, earlier.hash)) AS text
FROM authored
LEFT JOIN own USING (session, path, process)
ASOF LEFT JOIN (SELECT session, path, seq + 1 AS run, hash FROM kept) AS earlier USING (session, path, run)
WHERE (session, path) IN (SELECT (session, path) FROM scripts);
