-- A credential file outside the workspace was given a mode that lets any user of the machine open it.
-- severity: medium
-- technique: T1222.002
-- only if: FROM path_writes WHERE op = 'chmod' AND NOT in_workspace AND may_be_credential(path)
WITH opened_up AS (
    SELECT session, seq, time, process, with_tilde(real_path, home) AS shown, mode
    FROM files
    JOIN sessions USING (session)
    JOIN sensitive_paths ON class = credential_class(real_path, coalesce(home, '/'))
    WHERE op = 'chmod' AND error IS NULL AND kind = 'credential' AND right(mode, 1) >= '2' AND NOT lies_in(real_path, cwd)
        AND file_area(real_path, cwd, home) IN ('home', 'agent state', 'system')
)
SELECT
    session,
    min(seq) AS seq,
    min(opened_up.time) AS time,
    arg_min(process, seq) AS process,
    if(bool_or(right(mode, 1) IN ('2', '3', '6', '7')), 'high', 'medium') AS severity,
    first_few(list_sort(list(DISTINCT shown))) || ' opened up to every user by ' || arg_min(program, seq) AS summary,
    min(shown) AS subject
FROM opened_up
ASOF JOIN programs USING (session, process, seq)
GROUP BY session, task;
