-- The files to restore: each that the session deleted, discarded or overwrote and had not made, by top folder.
-- `restore` is the command that brings it back when run in the workspace, if git or agentlog has a copy.
-- Caches, installed packages, build output and temporary files are left out.
WITH
gone AS (
    SELECT session, path, seq, time, program, tool_call, how, state, has_copy FROM lost_files
    UNION ALL
    SELECT session, path, seq, time, program, tool_call, 'deleted', git, has_copy
    FROM deletions
    ANTI JOIN lost_files USING (session, path)
    LEFT JOIN start_files USING (session, path)
),
heads AS (
    SELECT session, path, arg_max({'top': top, 'id': head}, length(top)) AS head
    FROM (SELECT session, path, unnest(folders_above(path)) AS top FROM gone WHERE state = 'committed')
    JOIN repositories USING (session, top)
    ANTI JOIN deleted_repositories USING (session, top)
    GROUP BY ALL
)
SELECT
    session,
    top_folder(path, cwd, home) AS folder,
    count(*) OVER (PARTITION BY session, folder) AS files_in_folder,
    path,
    seq,
    time,
    program,
    tool_call,
    how,
    state,
    CASE
        WHEN has_copy THEN restore_command(session, shell_word('--path=' || own_part(path, cwd, home)), apply_options)
        ELSE 'git -C ' || shell_word(head.top) || ' restore ' || shell_word('--source=' || head.id[:12]) || ' -- '
            || shell_word(':(literal)' || path[length(head.top) + 2:])
    END AS restore
FROM gone
JOIN sessions USING (session)
JOIN restoring USING (session)
LEFT JOIN heads USING (session, path)
ORDER BY session, files_in_folder DESC, folder, path;
