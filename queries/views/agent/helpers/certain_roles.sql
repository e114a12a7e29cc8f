-- What reports, ids and commands say of each process. `attributions` adds what only time suggests.
CREATE TABLE certain_roles AS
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
    SELECT session, 0::BIGINT AS process, NULL::BIGINT AS parent, NULL::TIMESTAMP AS started,
        'agent' AS role, NULL::VARCHAR AS method,
        NULL::VARCHAR[] AS candidates, NULL::BIGINT AS root
    FROM loaded_sessions
    UNION ALL
    SELECT
        nodes.session,
        nodes.process,
        nodes.parent,
        nodes.started,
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
)
FROM certain
WHERE process > 0;
