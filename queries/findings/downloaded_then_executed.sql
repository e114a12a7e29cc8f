-- Code came from the network and was run, with no package manager in between.
-- severity: high
-- technique: T1105
SELECT DISTINCT ON (session, task, server)
    session,
    seq,
    time,
    process,
    if(generator IS NULL, 'high', 'medium') AS severity,
    'could' AS certainty,
    coalesce(with_tilde(file, home), server) AS subject,
    CASE
        WHEN generator IS NOT NULL THEN subject || ' made by ' || generator || ' from what ' || server || ' sent, then executed'
        WHEN file IS NOT NULL THEN subject || ' downloaded from ' || server || ', then executed'
        WHEN len(nodes) = 3 AND fetcher = program THEN program || ' ran code that it fetched from ' || server
        ELSE fetcher || ' from ' || server || ' piped into ' || program
    END AS summary,
    [fetch_seq] AS evidence,
    path
FROM outside_code
JOIN sessions USING (session)
WHERE NOT is_driven
ORDER BY session, severity, seq;
