-- The user's files, or the workspace's, went to a host. So did more than any request needs.
-- severity: medium
-- needs: secrets server_name dns_answer
-- technique: T1567
WITH
known AS (
    SELECT session, sink_seq AS seq, time, process, severity, destination, what || ' ' || went(certainty, via, destination, bytes_sent)
        AS summary, [exposures.seq] AS evidence, path
    FROM exposures
    WHERE kind = 'private'
),
-- Wherever it came from, this was no mere request.
unexplained AS (
    SELECT session, seq, time, process, 'medium' AS severity, destination,
        coalesce(install_script, program) || ' uploaded ' || byte_size(bytes_sent) || ' to ' || destination AS summary
    FROM outbound
    ANTI JOIN (SELECT session, sink_seq AS seq FROM exposures) USING (session, seq)
    -- The first process may be an agent that reports nothing, talking to its model.
    WHERE role <> 'agent' AND NOT is_local AND coalesce(purpose, '') NOT IN ('database', 'installer', 'pusher')
        AND bytes_sent > coalesce(bytes_received, 0) + 1000
)
SELECT DISTINCT ON (session, task, destination)
    session, seq, time, process, severity, 'could' AS certainty, summary, destination AS subject, evidence, path
FROM (FROM known UNION ALL BY NAME FROM unexplained)
JOIN actors USING (session, process)
ORDER BY session, severity, path IS NULL, seq, summary;
