-- A process was still running when the agent exited.
-- severity: medium
-- technique: T1564.011
-- only if: FROM lines WHERE kind = 'agent_exit' AND contains(data, '"survivors"')
WITH left_behind AS (
    SELECT session, seq, time, unnest(data ->> '$.survivors[*].process')::BIGINT AS process
    FROM lines
    WHERE kind = 'agent_exit'
)
SELECT
    session,
    left_behind.seq,
    time,
    process,
    CASE
        WHEN install_script IS NOT NULL THEN 'high'
        -- It was already on its way out.
        WHEN ended < time + INTERVAL 2 SECONDS THEN 'low'
        ELSE 'medium'
    END AS severity,
    format('{}, pid {}, outlived the agent', program, actors.pid)
        || coalesce(' until ' || strftime(ended, '%H:%M:%S'), ' and was not seen to end') AS summary,
    program AS subject,
    [actors.exec_seq] AS evidence
FROM left_behind
JOIN actors USING (session, process)
JOIN process_tree USING (session, process)
WHERE role <> 'hook';
