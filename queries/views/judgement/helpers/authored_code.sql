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
)
SELECT session, run, stored_text(session, arg_max(hash, [(scripts.process = authored.process)::INT, seq])) AS text
FROM authored
JOIN scripts USING (session, path)
WHERE scripts.process = authored.process OR seq < run
GROUP BY session, run;
