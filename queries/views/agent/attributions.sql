-- What each process is to the agent, which tool call caused it, and how that is known.
-- `role` is `agent`, `hook` (agentlog's own helper), `tool`, or `other` for what no call explains.
-- The topmost process of a call decides for all below it, as they could claim any id or command.
CREATE TABLE attributions AS
WITH RECURSIVE
timed AS (
    SELECT session, process, during AS candidates, if(during IS NULL, NULL, process) AS root
    FROM strays
    WHERE (session, parent) NOT IN (SELECT (session, process) FROM strays)
    UNION ALL
    SELECT
        strays.session,
        strays.process,
        -- A child of one call's leftover, born during another call, could belong to either.
        if(
            during IS NULL OR list_has_any(candidates, during),
            candidates,
            list_sort(list_concat(candidates, during))
        ),
        coalesce(root, if(during IS NULL, NULL, strays.process))
    FROM timed AS above
    JOIN strays ON strays.session = above.session AND strays.parent = above.process
),
joined AS (
    SELECT
        session,
        process,
        if(timed.root IS NULL, role, 'tool') AS role,
        if(timed.root IS NULL, method, 'time') AS method,
        coalesce(certain.candidates, timed.candidates, []) AS candidates,
        coalesce(certain.root, timed.root) AS root
    FROM certain_roles AS certain
    LEFT JOIN timed USING (session, process)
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
