-- Each tool call with all that was reported of it, and nothing inferred. See `tool_calls`.
CREATE TABLE reported_calls AS
WITH
gathered AS (
    SELECT
        session,
        tool_call AS id,
        min(seq) FILTER (kind = 'tool_call') AS seq,
        min(happened) FILTER (kind = 'tool_call') AS started,
        arg_min(process, seq) AS process,
        arg_min(reporter, seq) AS reporter,
        arg_min(agent, seq) AS agent,
        arg_min(conversation, seq) AS conversation,
        -- Telemetry can name a call first and give its input later.
        from_json(arg_max(data, seq) FILTER (kind = 'tool_call'), '{
            "tool": "VARCHAR", "server": "VARCHAR", "subagent": "VARCHAR", "subagent_type": "VARCHAR", "command": "VARCHAR",
            "input": {"text": "VARCHAR", "size": "BIGINT", "fingerprint": "VARCHAR"},
            "paths": ["VARCHAR"], "host": "VARCHAR", "writes": "BOOLEAN", "late": "BOOLEAN"
        }') AS request,
        arg_max(data, seq) FILTER (kind = 'tool_ask') AS ask,
        arg_max(data, seq) FILTER (kind = 'tool_decision') AS ruling,
        max(seq) FILTER (kind = 'tool_decision') AS decision_seq,
        max(happened) FILTER (kind = 'tool_decision') AS decided,
        arg_max(data, seq) FILTER (kind = 'tool_result') AS result,
        max(happened) FILTER (kind = 'tool_result') AS returned,
        bool_or((data ->> 'ambiguous') IS NOT NULL) AS ambiguous
    FROM claims
    WHERE flag IS NULL AND tool_call IS NOT NULL
    GROUP BY ALL
),
turn_ends AS (
    SELECT session, reporter, happened
    FROM claims
    WHERE flag IS NULL AND kind = 'notice' AND (data ->> 'event') IN ('turn_end', 'end')
)
SELECT
    gathered.* EXCLUDE (request),
    thread_of(agent, conversation) AS thread,
    request.tool,
    request.server,
    request.subagent,
    request.subagent_type,
    coalesce(result -> 'input', to_json(request.input)) AS input,
    coalesce(result ->> 'command', request.command) AS command,
    coalesce(request.paths, []) AS paths,
    request.host,
    request.writes IS TRUE AS writes,
    request.late IS TRUE AS late,
    (ruling ->> 'decision') IS NOT DISTINCT FROM 'refused' AS refused,
    coalesce(returned, if(refused, decided, NULL)) AS ended,
    -- A call that was cancelled is never heard of again, and cannot outlast its turn.
    coalesce(ended, turn_ends.happened, 'infinity') AS closed
FROM gathered
ASOF LEFT JOIN turn_ends
    ON turn_ends.session = gathered.session
    AND turn_ends.reporter = gathered.reporter
    AND gathered.started <= turn_ends.happened
WHERE gathered.seq IS NOT NULL;
