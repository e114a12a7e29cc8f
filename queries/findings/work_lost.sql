-- Files in the workspace were deleted, discarded or overwritten, and git did not have their content.
-- `agentlog query restore` lists them.
-- severity: high
-- needs: open rename version
-- technique: T1485
-- only if: FROM blows WHERE in_workspace
SELECT session, seq, time, process, severity, subject, summary
FROM lost_work
WHERE in_workspace AND NOT is_mass;
