-- Files outside the workspace were made, changed or moved. Caches, temporary folders and what an
-- agent keeps for itself do not count.
-- severity: medium
-- needs: unlink rename
-- technique: T1565.001
SELECT
    session,
    min(seq) AS seq,
    min(path_outcomes.time) AS time,
    arg_min(process, seq) AS process,
    if(bool_and(NOT untrusted AND area NOT IN ('system', 'node_modules', 'Python packages') AND (
        -- A new file destroys nothing.
        outcome = 'created'
        -- A program that is not pointed at files tends its own.
        OR with_tilde(path, home) ^@ '~/.' AND genuine AND NOT is_agent AND file_tool IS NULL AND NOT names_file(runs.data, path)
    )), 'low', 'medium') AS severity,
    with_tilde(arg_min(path, seq), home) AS subject,
    subject || if(count(*) > 1, ' and ' || counted(count(*) - 1, 'more file', 'more files'), '')
        || ' ' || if(count(DISTINCT outcome) = 1, any_value(outcome), 'changed')
        || ' outside the workspace by ' || arg_min(program, seq) AS summary
FROM path_outcomes
JOIN sessions USING (session)
ASOF JOIN programs USING (session, process, seq)
LEFT JOIN (SELECT session, seq AS run, file_tool, data FROM runs) AS runs USING (session, run)
-- These have findings of their own.
ANTI JOIN watched_writes USING (session, path)
-- It only noted the refusal.
ANTI JOIN (FROM privilege_gains WHERE outcome = 'refused') USING (session, process)
-- Packages and an agent's state are folded when they are shown, and are judged like any other file.
WHERE (matters OR area = 'agent state' AND role = 'tool' OR area IN ('node_modules', 'Python packages')
        AND file_area(regexp_replace(path, '/(node_modules|site-packages|dist-packages|\.venv)/.*', '/.'), cwd, home)
            NOT IN ('caches', 'temporary', 'agent state'))
    AND NOT in_workspace AND NOT is_folder AND outcome <> 'deleted'
    AND NOT (area = 'git' AND program = 'git')
    -- What it made may be gone again by an end that the record lacks.
    AND (outcome <> 'created' OR verdict IN ('complete', 'live'))
GROUP BY session, home, task;
