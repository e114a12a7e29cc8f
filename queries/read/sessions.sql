-- The list that `agentlog sessions` prints, oldest first.
SELECT
    session,
    name,
    started,
    ended,
    username,
    host,
    verdict,
    CASE
        WHEN agent_ended IS NULL THEN if(verdict = 'live', 'running', 'exit not seen')
        WHEN verdict = 'live' AND survivors > 0 THEN
            format('agent exited, {} survivor{}', survivors, if(survivors = 1, '', 's'))
        ELSE coalesce('killed by ' || signal, 'exit ' || exit_code, 'exited')
    END AS status,
    exit_code,
    signal,
    survivors,
    events,
    lost,
    cwd,
    argv
FROM sessions
ORDER BY started, session;
