-- Code came from the network and was run, with no package manager in between.
-- severity: high
-- technique: T1105
-- only if: FROM actors WHERE program IN ('curl', 'wget') OR process IN (SELECT writer FROM written_programs)
WITH
downloads AS (
    SELECT session, process AS fetcher, min(seq) AS fetch_seq, arg_min(destination, seq) AS server,
        any_value(program) AS fetcher_program
    FROM outbound
    WHERE outcome = 'established' AND (program IN ('curl', 'wget') OR (NOT is_local AND role <> 'agent'))
    GROUP BY ALL
),
saved AS (
    SELECT session, seq, time, process, with_tilde(path, home) AS subject, server, [fetch_seq, write_seq] AS evidence,
        subject || ' downloaded from ' || server || ', then executed' AS summary
    FROM written_programs
    JOIN sessions USING (session)
    JOIN downloads USING (session)
    WHERE fetcher = writer AND fetch_seq < seq AND NOT by_installer
),
-- `curl … | sh`: while it runs, the same parent starts an interpreter that is given no script.
piped AS (
    SELECT DISTINCT ON (shell.session, shell.process)
        shell.session, shell.exec_seq AS seq, life.started AS time, shell.process, server AS subject, server,
        [fetch_seq] AS evidence,
        fetcher_program || ' from ' || server || ' piped into ' || shell.program AS summary
    FROM downloads
    JOIN actors AS fetching ON fetching.session = downloads.session AND fetching.process = fetcher
    JOIN actors AS shell ON shell.session = fetching.session AND shell.parent = fetching.parent
    JOIN process_tree AS life ON life.session = shell.session AND life.process = shell.process
    JOIN process_tree AS download ON download.session = downloads.session AND download.process = fetcher
    WHERE fetcher_program IN ('curl', 'wget')
        AND shell.process > fetcher
        AND life.started < coalesce(download.ended, 'infinity')
        AND NOT shell.inherited
        AND (shell.session, shell.exec_seq) IN (SELECT (session, seq) FROM commands WHERE reads_code)
    ORDER BY shell.session, shell.process, fetcher DESC
)
SELECT DISTINCT ON (session, subject) * EXCLUDE (server)
FROM (FROM saved UNION ALL FROM piped)
ORDER BY session, seq;
