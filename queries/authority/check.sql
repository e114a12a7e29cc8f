-- Each subject that breaks `$policies`, with its first event.
WITH firsts AS (
    SELECT session, reason, kind, subject, rule, min(seq) AS seq, arg_min(time, seq) AS time,
        arg_min(process, seq) AS process, count(DISTINCT seq) AS count
    FROM breaches($policies::JSON)
    GROUP BY session, reason, kind, subject, rule
)
SELECT session, seq, firsts.time, process, reason, kind, subject, rule, count,
    coalesce(tool_effects.tool_call, attributions.tool_call) AS tool_call
FROM firsts
LEFT JOIN attributions USING (session, process)
LEFT JOIN tool_effects USING (session, process, seq)
ORDER BY session, seq, kind;
