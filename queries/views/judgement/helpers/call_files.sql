-- What each tool call did to the files that a person would miss. What it made and removed is left out.
CREATE TABLE call_files AS
WITH histories AS (
    SELECT session, coalesce(own.tool_call, attributions.tool_call) AS tool_call, path, min(seq) AS seq,
        bool_or(in_workspace) AS in_workspace, arg_min(step, seq) AS first_step, arg_max(step, last_seq) AS last_step
    FROM path_writes
    LEFT JOIN (SELECT session, seq, min(tool_call) AS tool_call FROM tool_effects GROUP BY ALL) AS own USING (session, seq)
    LEFT JOIN attributions USING (session, process)
    WHERE area IN ('workspace', 'home', 'system', 'elsewhere') AND step <> 'mode' AND op NOT IN ('mkdir', 'rmdir')
    GROUP BY ALL
),
versions AS (
    SELECT session, tool_call, path, arg_min(change, seq) AS stored_change FROM changes GROUP BY ALL
)
SELECT session, tool_call, seq, path, in_workspace, CASE
    WHEN last_step IN ('deleted', 'moved') THEN last_step
    WHEN coalesce(stored_change = 'created', first_step = 'created') THEN 'created'
    ELSE 'edited'
END AS change
FROM histories
LEFT JOIN versions USING (session, tool_call, path)
WHERE tool_call IS NOT NULL AND NOT (first_step = 'created' AND last_step IN ('deleted', 'moved'));
