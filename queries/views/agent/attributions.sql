-- What each process is to the agent, which tool call caused it, and how that is known.
-- `role` is `agent`, `hook` (agentlog's own helper), `tool`, or `other` for what no call explains.
-- The topmost process of a call decides for all below it, as they could claim any id or command.
CREATE TABLE attributions AS
WITH RECURSIVE
agents AS (
    SELECT session, reporter AS process FROM claims WHERE flag IS NULL AND reporter IS NOT NULL
    UNION
    SELECT session, parent FROM agents JOIN process_tree USING (session, process)
),
first_commands AS (
    -- An agent's launcher starts the agent proper, whether or not that ever reports.
    SELECT session, process, helper, agent IS NOT NULL AS launched FROM commands WHERE first
),
nodes AS MATERIALIZED (
    SELECT
        session,
        process,
        -- Process 0 stands in for any parent that is not in the record.
        if((session, parent) IN (SELECT (session, process) FROM process_tree), parent, 0) AS parent,
        started,
        process = 1 OR (session, process) IN (SELECT (session, process) FROM agents) AS reports,
        launched IS TRUE AS launched,
        helper IS TRUE AS helper,
        method,
        candidates
    FROM process_tree
    LEFT JOIN first_commands USING (session, process)
    LEFT JOIN call_roots USING (session, process)
    WHERE process > 0
),
certain AS (
    SELECT session, 0::BIGINT AS process, 'agent' AS role, NULL::VARCHAR AS method,
        NULL::VARCHAR[] AS candidates, NULL::BIGINT AS root
    FROM loaded_sessions
    UNION ALL
    SELECT
        nodes.session,
        nodes.process,
        CASE
            WHEN above.role = 'tool' OR nodes.method IS NOT NULL THEN 'tool'
            WHEN reports OR (launched AND above.role = 'agent') THEN 'agent'
            WHEN helper OR above.role = 'hook' THEN 'hook'
            ELSE 'other'
        END,
        coalesce(above.method, nodes.method),
        coalesce(above.candidates, nodes.candidates),
        coalesce(above.root, if(nodes.method IS NOT NULL, nodes.process, NULL))
    FROM certain AS above
    JOIN nodes ON nodes.session = above.session AND nodes.parent = above.process
),
-- What is left is joined by time, to the calls that nothing else was found for.
placed AS (
    SELECT DISTINCT session, unnest(candidates) AS id FROM certain WHERE root = process
),
windows AS (
    SELECT session, id, started, returned
    FROM reported_calls
    ANTI JOIN placed USING (session, id)
    -- A subagent's call only spans those that the subagent makes.
    WHERE returned IS NOT NULL AND NOT refused AND NOT starts_subagent(tool)
),
others AS MATERIALIZED (
    SELECT nodes.session, nodes.process, nodes.parent,
        list_sort(list(windows.id) FILTER (windows.id IS NOT NULL)) AS during
    FROM nodes
    JOIN certain USING (session, process)
    LEFT JOIN windows
        ON windows.session = nodes.session AND nodes.started BETWEEN windows.started AND returned
    WHERE role = 'other' AND nodes.session IN (SELECT session FROM windows)
    GROUP BY nodes.session, nodes.process, nodes.parent
),
timed AS (
    SELECT session, process, during AS candidates, if(during IS NULL, NULL, process) AS root
    FROM others
    WHERE (session, parent) NOT IN (SELECT (session, process) FROM others)
    UNION ALL
    SELECT
        others.session,
        others.process,
        -- A child of one call's leftover, born during another call, could belong to either.
        if(
            during IS NULL OR list_has_any(candidates, during),
            candidates,
            list_sort(list_concat(candidates, during))
        ),
        coalesce(root, if(during IS NULL, NULL, others.process))
    FROM timed AS above
    JOIN others ON others.session = above.session AND others.parent = above.process
),
joined AS (
    SELECT
        session,
        process,
        if(timed.root IS NULL, role, 'tool') AS role,
        if(timed.root IS NULL, method, 'time') AS method,
        coalesce(certain.candidates, timed.candidates, []) AS candidates,
        coalesce(certain.root, timed.root) AS root
    FROM certain
    LEFT JOIN timed USING (session, process)
    WHERE process > 0
)
SELECT
    session,
    process,
    role,
    if(len(candidates) = 1, candidates[1], NULL) AS tool_call,
    method,
    len(candidates) > 1 AS ambiguous,
    candidates,
    root
FROM joined
ORDER BY session, process;
