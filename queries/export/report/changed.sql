-- What became of each file that a person would miss: outside the workspace and deletions first.
SELECT
    seq,
    time,
    if(in_workspace, NULL, 'caution') AS tone,
    count(*) OVER () AS total,
    path || coalesce(' → ' || moved_to, '') AS "Path",
    outcome AS "Change",
    if(in_workspace, 'workspace', 'outside') AS "Where",
    coalesce(install_script, program) AS "By",
    coalesce(numbers, []) AS "Calls"
FROM path_outcomes
LEFT JOIN (
    SELECT path, list(number ORDER BY number)[:12] AS numbers
    FROM call_files
    JOIN tool_calls ON id = tool_call
    GROUP BY path
) USING (path)
LEFT JOIN actors USING (session, process)
WHERE matters AND NOT is_folder AND area <> 'git'
ORDER BY in_workspace, outcome = 'deleted' DESC, seq
LIMIT 2000;
