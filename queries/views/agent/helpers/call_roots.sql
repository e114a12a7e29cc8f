-- The processes that name a tool call by its id, or that run its very command.
-- Several `candidates` mean that identical calls were open at once.
CREATE TABLE call_roots AS
WITH
exported AS (
    SELECT session, seq, time, process, unnest(call_ids) AS given FROM commands
),
-- A recording that was started inside someone else's tool call has that call's id throughout.
outer_calls AS (
    SELECT session, given FROM exported WHERE process = 1
),
-- When an agent uses an id again, the recorder adds `#` and a number to it.
known_as AS (
    SELECT session, id, seq, started, unnest(list_distinct([id, regexp_replace(id, '#\d+$', '')])) AS given
    FROM reported_calls
),
by_id AS (
    SELECT
        exported.session,
        exported.process,
        [first(calls.id ORDER BY exported.seq, if(calls.started <= time, calls.seq, -calls.seq) DESC)]
            AS candidates
    FROM exported
    ANTI JOIN outer_calls USING (session, given)
    JOIN known_as AS calls USING (session, given)
    GROUP BY ALL
),
fits AS (
    SELECT
        commands.session,
        commands.process,
        id,
        closed,
        reporter IS NOT DISTINCT FROM parent AS is_from_caller,
        CASE
            WHEN time < started THEN if(late AND NOT refused, 2, NULL)
            -- It ran all the same.
            WHEN refused THEN 4
            WHEN time <= closed THEN 1
            -- A background call returns before its shell has started.
            WHEN time <= returned + INTERVAL 5 SECONDS THEN 3
        END AS fit
    FROM commands
    JOIN reported_calls USING (session, command)
    JOIN (SELECT session, process AS child, parent FROM process_tree) AS tree
        ON tree.session = commands.session AND child = commands.process
    WHERE commands.process <> 1
),
plausible AS (
    SELECT *
    FROM fits
    WHERE fit IS NOT NULL
    QUALIFY fit <> 3 OR min(fit) OVER (PARTITION BY session, id) = 3
),
-- The start of a call that was reported late is unsure, so the next such call to end is taken.
best AS (
    SELECT *
    FROM plausible
    QUALIFY rank() OVER (PARTITION BY session, process ORDER BY fit, NOT is_from_caller, if(fit = 2, closed, NULL)) = 1
)
SELECT session, process, 'id' AS method, candidates FROM by_id
UNION ALL
SELECT session, process, 'command', list_sort(list(DISTINCT id))
FROM best
ANTI JOIN by_id USING (session, process)
GROUP BY ALL;
