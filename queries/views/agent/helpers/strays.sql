-- The processes that no call claims, each with the calls `during` which it began, of those that nothing else was found for.
-- DuckDB would try every pair of rows if the join named the session, or if this had a recursion or used a part twice.
CREATE TABLE strays AS
WITH
placed AS (
    SELECT DISTINCT session, unnest(candidates) AS id FROM certain_roles WHERE root = process
),
windows AS (
    SELECT session, id, started, returned
    FROM reported_calls
    ANTI JOIN placed USING (session, id)
    -- A subagent's call only spans those that the subagent makes.
    WHERE returned IS NOT NULL AND NOT refused AND NOT starts_subagent(tool)
),
unplaced AS (
    SELECT session, process, parent, started FROM certain_roles WHERE role = 'other' AND session IN (SELECT session FROM reported_calls)
)
SELECT unplaced.session, process, parent, list_sort(list(id) FILTER (windows.session = unplaced.session)) AS during
FROM unplaced
LEFT JOIN windows ON unplaced.started BETWEEN windows.started AND returned
GROUP BY ALL;
