-- A process was still running when the agent exited.
-- severity: medium
-- technique: T1564.011
-- only if: FROM lines WHERE kind = 'agent_exit' AND contains(data, '"survivors"')
WITH left_behind AS (
    SELECT session, seq, time, unnest(data ->> '$.survivors[*].process')::BIGINT AS process
    FROM lines
    WHERE kind = 'agent_exit'
)
SELECT DISTINCT ON (session, coalesce(container, process::VARCHAR))
    session,
    left_behind.seq,
    time,
    process,
    CASE
        WHEN install_script IS NOT NULL THEN 'high'
        -- It was already on its way out.
        WHEN ended < time + INTERVAL 2 SECONDS THEN 'low'
        -- A container that is left running stays in sight, in the engine's own list.
        WHEN container IS NOT NULL OR program IN ('aardvark-dns', 'conmon', 'fuse-overlayfs', 'pasta', 'rootlessport', 'slirp4netns')
            AND file_area(real_path, '', '') = 'system' AND session IN (SELECT session FROM containers) THEN 'low'
        ELSE 'medium'
    END AS severity,
    format('{}, pid {}{}, outlived the agent', program, actors.pid, coalesce(' in container ' || container, ''))
        || coalesce(' until ' || strftime(ended, '%H:%M:%S'), ' and was not seen to end') AS summary,
    program AS subject,
    [actors.exec_seq] AS evidence
FROM left_behind
JOIN actors USING (session, process)
JOIN process_tree USING (session, process)
LEFT JOIN (
    -- The agent's own container is no place apart.
    SELECT session AS owner, seq AS run, real_path, nullif(container, 'agent') AS container FROM execs
) ON owner = session AND run = actors.exec_seq
WHERE role <> 'hook'
ORDER BY session, process;
