-- The agent ran a command that none of its tool calls explains, so who allowed it is unknown. Hooks
-- fail silently, and can be turned off.
-- severity: medium
-- needs: tool_call tool_result tool_decision notice settings exec fork
-- only if: FROM lines WHERE kind = 'tool_call' OR (kind = 'intake' AND contains(data, '"agent"'))
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    arg_min(process, seq) AS process,
    -- An agent starts helpers of its own directly, and the model's commands through a shell.
    if(shell, 'medium', 'low') AS severity,
    left(arg_min(command, seq), 120) AS subject,
    '`' || subject || '`' || if(count(*) > 1, format(' and {:,} more', count(*) - 1), '')
        || if(silent, ' ran, and the agent reported no tool call at all', ' ran outside any tool call') AS summary,
    list(seq ORDER BY seq)[:20] AS evidence
FROM unexplained_commands
JOIN (SELECT session, verdict, ended FROM sessions) USING (session)
-- A call can be reported seconds after it began, and so beyond the end of a record that was cut.
WHERE verdict IN ('complete', 'live') OR time < ended - INTERVAL 10 SECONDS
GROUP BY session, shell, silent;
