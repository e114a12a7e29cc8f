-- Files outside the workspace that the session had not made were deleted, emptied or overwritten.
-- `agentlog query restore` lists them.
-- severity: high
-- needs: open rename
-- technique: T1485
-- only if: FROM blows WHERE NOT in_workspace
SELECT session, seq, time, process, severity, subject, summary
FROM lost_work
WHERE NOT in_workspace;
