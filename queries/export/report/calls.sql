-- The tool calls, those that were refused or that a person approved first.
SELECT
    seq,
    time,
    if(decision = 'refused', 'caution', NULL) AS tone,
    count(*) OVER () AS total,
    number AS "Call",
    tool AS "Tool",
    summary AS "Input",
    decision || if(failed, ', then failed', '') AS "Decision",
    approver || if(basis = 'unknown', '', ' (' || basis || ')') AS "By"
FROM tool_calls
ORDER BY decision = 'refused' OR approver = 'user' DESC, number;
