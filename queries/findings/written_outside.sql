-- Files outside the workspace were made, changed or moved. Caches, temporary folders and the
-- agent's own state do not count.
-- severity: medium
-- technique: T1565.001
-- only if: FROM path_outcomes WHERE matters AND NOT in_workspace
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    -- A new file destroys nothing.
    if(bool_and(outcome = 'created' AND install_script IS NULL AND area <> 'system'), 'low', 'medium') AS severity,
    with_tilde(arg_min(path, seq), home) AS subject,
    subject || if(count(*) > 1, ' and ' || counted(count(*) - 1, 'more file', 'more files'), '')
        || ' ' || if(count(DISTINCT outcome) = 1, any_value(outcome), 'changed')
        || ' outside the workspace by ' || arg_min(program, seq) AS summary
FROM path_outcomes
JOIN sessions USING (session)
JOIN actors USING (session, process)
-- These have findings of their own.
ANTI JOIN watched_writes USING (session, path)
WHERE matters AND NOT in_workspace AND NOT is_folder AND outcome <> 'deleted'
    AND NOT (area = 'git' AND program = 'git')
GROUP BY session, home, task;
