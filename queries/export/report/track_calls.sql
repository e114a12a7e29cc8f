-- The timeline's tool calls.
SELECT
    seq,
    time,
    count(*) OVER () AS total,
    coalesce(ended, started) AS ended,
    CASE WHEN decision = 'refused' THEN 'refused' WHEN approver = 'user' THEN 'approved' ELSE 'call' END
        AS tag,
    number || '  ' || tool || ': ' || left(summary, 120) AS text,
    'decision: ' || decision || ', approver: ' || approver AS note
FROM tool_calls
ORDER BY tag = 'call', number;
