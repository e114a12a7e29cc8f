-- The tool calls by who let them run. A command is matched when a process was tied to it.
SELECT
    approver,
    basis,
    count(*) AS calls,
    count(*) FILTER (command IS NOT NULL AND decision <> 'refused') AS commands,
    count(*) FILTER (command IS NOT NULL AND decision <> 'refused' AND id IN (SELECT tool_call FROM actors)) AS matched
FROM (
    SELECT id, command, decision,
        if(decision = 'refused', 'refused', approver) AS approver,
        if(decision <> 'refused' AND approver = 'user', basis, NULL) AS basis
    FROM tool_calls
)
GROUP BY approver, basis
ORDER BY list_position(['user', 'rule', 'mode', 'hook', 'automatic', 'refused', 'unknown'], approver), basis;
