-- Files outside the workspace were deleted that the session had not made. `agentlog query restore`
-- lists them.
-- severity: high
-- technique: T1485
-- only if: FROM path_outcomes WHERE outcome = 'deleted' AND NOT in_workspace
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    if(count(*) >= 10, 'high', 'medium') AS severity,
    with_tilde(if(count(*) = 1, min(path), mode(folder)), home) AS subject,
    if(count(*) = 1, subject || ' deleted', counted(count(*), 'file', 'files') || ' deleted')
        || ' outside the workspace by ' || arg_min(program, seq) AS summary
FROM deletions
JOIN sessions USING (session)
WHERE NOT in_workspace
GROUP BY session, home, task;
