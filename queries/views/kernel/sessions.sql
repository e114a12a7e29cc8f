-- One row for each session: what ran, as whom, how it ended and how far the record can be trusted.
CREATE TABLE sessions AS
WITH
facts AS (
    SELECT
        session,
        arg_min(data, seq) FILTER (kind = 'host') AS machine,
        arg_min(data, seq) FILTER (kind = 'user') AS account,
        arg_min(data, seq) FILTER (kind = 'command') AS command,
        arg_min(data, seq) FILTER (kind = 'agent_exit') AS agent_exit,
        min(time) FILTER (kind = 'agent_exit') AS agent_ended
    FROM lines
    WHERE kind IN ('host', 'user', 'command', 'agent_exit')
    GROUP BY ALL
),
lost AS (
    SELECT session, sum(count)::BIGINT AS lost FROM losses GROUP BY ALL
)
SELECT
    session,
    command ->> 'name' AS name,
    machine ->> 'name' AS host,
    account ->> 'name' AS username,
    command ->> '$.argv[*]' AS argv,
    if(started_ns IS NULL, NULL, wall_time(started_ns, 0)) AS started,
    -- While it is live a session has no end. Otherwise its last seal is all that is known.
    if(verdict = 'live' OR started_ns IS NULL, NULL, wall_time(started_ns, last_ns)) AS ended,
    (agent_exit ->> 'code')::INTEGER AS exit_code,
    verdict,
    coalesce(lost.lost, 0) AS lost,
    events,
    agent_exit ->> 'signal' AS signal,
    agent_ended,
    len(agent_exit ->> '$.survivors[*].process') AS survivors,
    command ->> 'cwd' AS cwd,
    account ->> 'home' AS home,
    (account ->> 'uid')::BIGINT AS uid,
    (command ->> 'attached') IS NOT NULL AS attached,
    machine ->> 'kernel' AS kernel,
    source
FROM loaded_sessions
LEFT JOIN facts USING (session)
LEFT JOIN lost USING (session)
ORDER BY started, session;
