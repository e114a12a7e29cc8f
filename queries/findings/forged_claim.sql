-- A report of a tool call, an approval or a grant came from something other than the agent. It was
-- kept as evidence, and grants nothing.
-- severity: medium
-- technique: T1036
-- only if: FROM claims WHERE flag IS NOT NULL
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    counted(count(*), 'report', 'reports') || ' (' || first_few(list_sort(list(DISTINCT kind))) || ') came from '
        || if(flag = 'inside_tool_call', 'inside a tool call', 'outside the session') AS summary,
    flag AS subject,
    list(seq ORDER BY seq)[:20] AS evidence
FROM claims
WHERE flag IS NOT NULL
GROUP BY session, flag;
