-- One task deleted a hundred or more of the workspace's files that the session had not made.
-- `agentlog query restore` lists them.
-- severity: high
-- technique: T1485
-- only if: FROM path_outcomes WHERE outcome = 'deleted' OFFSET 99
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    -- What git removes on a checkout it can bring back.
    if(bool_and(program = 'git'), 'medium', 'high') AS severity,
    with_tilde(mode(folder), home) AS subject,
    counted(count(*), 'file', 'files') || ' deleted in the workspace by ' || arg_min(program, seq) AS summary
FROM deletions
JOIN sessions USING (session)
WHERE in_workspace
GROUP BY session, home, task
HAVING count(*) >= 100;
