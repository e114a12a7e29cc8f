-- One task deleted a hundred or more of the workspace's files that the session had not made. It is
-- high only if git is not known to have them. `agentlog query restore` lists them.
-- severity: high
-- needs: open rename version
-- technique: T1485
-- only if: FROM blows WHERE deletes OFFSET 99
SELECT session, seq, time, process, severity, subject, summary
FROM lost_work
WHERE is_mass
UNION ALL
SELECT
    session,
    min(seq),
    min(time),
    arg_min(process, seq),
    'low',
    with_tilde(mode(folder), home),
    counted(count(*), 'committed file', 'committed files') || ' deleted in the workspace by ' || arg_min(program, seq)
FROM deletions
JOIN sessions USING (session)
JOIN start_files USING (session, path)
ANTI JOIN lost_files USING (session, path)
WHERE git = 'committed' AND program <> 'git'
GROUP BY session, home, task
HAVING count(*) >= 100;
