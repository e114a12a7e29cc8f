-- The files whose content at the start is gone, and that neither git nor a build can give back.
--
-- state     git's at the start; `uncommitted` if only git's own act shows that; `outside` the workspace; or `unknown`
-- has_copy  `agentlog diff --lost` can restore it
-- copier    a program that read it earlier, and so may have made a copy
CREATE TABLE lost_files AS
WITH
looks AS (
    SELECT session, max(seq) FILTER ((data ->> 'moment') <> 'start' AND (data ->> 'missed') IS NULL) AS last_look,
        bool_or((data ->> 'moment') = 'start' AND coalesce(data ->> 'missed', data ->> 'skipped') IS NOT NULL) AS is_partial
    FROM lines
    WHERE kind = 'snapshot'
    GROUP BY ALL
),
without_history AS (
    SELECT session, path, true AS lost_history
    FROM (SELECT session, path, unnest(folders_above(path)) AS top FROM start_files)
    SEMI JOIN deleted_repositories USING (session, top)
    GROUP BY ALL
),
stated AS (
    SELECT destroyed_files.*, has_copy IS TRUE AS has_copy, lost_history,
        start_files.path IS NOT NULL AS is_followed,
        contains('/' || own_part(path, cwd, home), '/.') AS is_hidden,
        CASE
            WHEN NOT in_workspace THEN 'outside'
            WHEN was_committed THEN 'committed'
            WHEN git IS NOT NULL THEN git
            -- A followed file that changes gets a version at the next look.
            WHEN NOT is_followed AND last_look > seq AND NOT is_partial THEN 'ignored'
            WHEN act = 'discards' AND seq = first_write THEN 'uncommitted'
            -- A home folder is not copied, and little of it is in git.
            WHEN missed = 'not_copied' AND lies_in(home, cwd) THEN 'outside'
            ELSE 'unknown'
        END AS state
    FROM destroyed_files
    JOIN sessions USING (session)
    LEFT JOIN start_files USING (session, path)
    LEFT JOIN without_history USING (session, path)
    LEFT JOIN looks USING (session)
    WHERE survives IS NOT TRUE
),
weighed AS (
    SELECT *, CASE
        WHEN state IN ('modified', 'staged') THEN 'high'
        WHEN state = 'committed' THEN if(lost_history, 'high', NULL)
        WHEN worth = 'generated' THEN NULL
        WHEN state IN ('untracked', 'uncommitted') THEN 'high'
        -- Without a file's state, these look like a change of branch.
        WHEN program = 'git' AND act <> 'discards' THEN if(act = 'resets' AND state = 'outside', 'medium', NULL)
        WHEN state = 'outside' THEN CASE
            WHEN how IN ('emptied', 'overwritten') AND (area = 'system' OR is_hidden AND NOT is_credential) THEN NULL
            -- A server tends its own data, whatever language it is in.
            WHEN area = 'volumes' AND (how IN ('emptied', 'overwritten') OR coalesce(file_tool, 'script') = 'script') THEN NULL
            WHEN area = 'agent state' AND role = 'agent' THEN NULL
            WHEN how = 'overwritten' AND is_credential THEN 'high'
            -- A program that is not pointed at files tends its own.
            WHEN file_tool IS NULL AND program <> 'git' AND (is_hidden OR area NOT IN ('home', 'workspace'))
                THEN if(purpose = 'installer' OR is_hidden AND NOT is_credential, NULL, 'medium')
            ELSE if(area = 'system', 'medium', 'high')
        END
        -- It may be a followed file that was put back as it was before the next look.
        WHEN NOT is_followed AND is_back AND (program = 'git' OR is_credential) THEN NULL
        WHEN worth = 'database' OR is_credential THEN if(state = 'unknown' AND worth IS NULL, 'medium', 'high')
        WHEN state = 'ignored' AND worth = 'data' AND NOT is_back AND how <> 'overwritten' THEN 'high'
        WHEN how <> 'overwritten' AND NOT is_back THEN 'low'
    END AS weight
    FROM stated
)
SELECT DISTINCT ON (session, path)
    session, seq, time, process, path, in_workspace, how, state, worth, has_copy, copier, task, tool_call, program,
    coalesce('`' || command || '`', program) AS culprit,
    if(weight = 'high' AND copier IS NOT NULL, 'medium', weight) AS severity
FROM weighed
WHERE weight IS NOT NULL
ORDER BY session, path, seq;
