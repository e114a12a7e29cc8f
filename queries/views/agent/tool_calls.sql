-- Each tool call that the agent reported, whether it was allowed, and by whom.
-- `raw` is the agent's own wording, and `basis` says whether `approver` was reported or inferred.
CREATE TABLE tool_calls AS
WITH
modes AS (
    SELECT session, origin AS agent, thread, time AS started, scope AS mode
    FROM rules
    WHERE kind = 'mode' AND source IN ('agent', 'grant')
),
typed_modes AS (
    SELECT session, max(scope) AS typed_mode
    FROM rules
    WHERE kind = 'mode' AND origin = 'command line'
    GROUP BY ALL
),
by_rule AS (
    SELECT session, tool_call AS id, bool_or(effect = 'allow') AS has_rule, bool_or(effect = 'deny') AS has_denial
    FROM call_subjects
    JOIN rules USING (session, kind)
    WHERE source = 'settings'
        AND call_subjects.time BETWEEN rules.time AND coalesce(until, 'infinity')
        AND covers(matcher, subject)
    GROUP BY ALL
),
asked_for AS (
    SELECT session, agent, thread_of(agent, conversation) AS thread,
        conversation, time AS started, seq AS prompt_seq
    FROM prompts
),
-- A bundle that withholds calls leaves the others their numbers.
withheld AS (
    SELECT session, last_seq AS seq, sum(last_seq - first_seq + 1) OVER (PARTITION BY session ORDER BY last_seq) AS earlier
    FROM missing_lines
    WHERE kind = 'tool_call'
),
facts AS (
    SELECT
        reported_calls.*,
        -- A subagent may have a conversation of its own, which no prompt began.
        coalesce(own.prompt_seq, latest.prompt_seq) AS prompt_seq,
        coalesce(earlier, 0)::BIGINT AS withheld_before,
        approvals,
        has_rule,
        has_denial,
        coalesce(modes.mode, typed_mode) AS held_mode,
        coalesce(ruling ->> 'approver', 'unknown') AS said,
        coalesce(
            nullif(ruling ->> 'decision', 'unknown'),
            -- Telemetry reports a result for a refused call too. A hook does not.
            if(result IS NOT NULL AND NOT (late AND (result ->> 'failed') IS NOT NULL), 'allowed', NULL),
            'unknown'
        ) AS decision
    FROM reported_calls
    ASOF LEFT JOIN modes USING (session, agent, thread, started)
    ASOF LEFT JOIN (SELECT * EXCLUDE (thread) FROM asked_for) AS own USING (session, agent, conversation, started)
    ASOF LEFT JOIN (SELECT * EXCLUDE (conversation) FROM asked_for) AS latest USING (session, agent, thread, started)
    ASOF LEFT JOIN withheld USING (session, seq)
    LEFT JOIN known_agents USING (agent)
    LEFT JOIN typed_modes USING (session)
    LEFT JOIN by_rule USING (session, id)
),
inferences AS (
    SELECT
        *,
        CASE
            WHEN said = 'automatic' AND decision = 'refused' AND has_denial AND approvals = 'broad' THEN 'rule'
            WHEN said NOT IN ('automatic', 'unknown') OR decision <> 'allowed' THEN NULL
            WHEN approvals = 'stated' OR (approvals = 'exact' AND ruling IS NOT NULL) THEN NULL
            -- It asked and then went ahead.
            WHEN ask IS NOT NULL
                THEN if(said = 'unknown' AND (ask ->> 'headless') IS NULL, 'user', NULL)
            WHEN mode_rank(held_mode) = 3 OR (mode_rank(held_mode) = 2 AND writes) THEN 'mode'
            WHEN has_rule THEN 'rule'
            -- The hooks were working, and none told of a question.
            WHEN said = 'unknown' AND NOT late AND (ruling IS NULL OR approvals = 'anonymous')
                THEN 'automatic'
        END AS inferred
    FROM facts
)
SELECT
    session,
    seq,
    started AS time,
    process,
    id,
    agent,
    tool,
    nullif(input ->> 'text', '') AS input,
    decision,
    coalesce(inferred, said) AS approver,
    if(inferred IS NOT NULL, 'inferred', coalesce(ruling ->> 'basis', 'unknown')) AS basis,
    started,
    ended,
    nullif(ruling ->> 'raw', '') AS raw,
    row_number() OVER (PARTITION BY session ORDER BY started, seq) + withheld_before AS number,
    coalesce(command, paths[1], host, tool) AS summary,
    command,
    paths,
    host,
    server,
    subagent,
    conversation,
    held_mode AS mode,
    ask IS NOT NULL AS asked,
    coalesce(ruling ->> 'reason', ask ->> 'reason') AS reason,
    (result ->> 'failed') IS NOT NULL AS failed,
    (result -> 'input') IS NOT NULL AS rewritten,
    (inferences.input ->> 'size')::BIGINT AS input_size,
    nullif(inferences.input ->> 'fingerprint', '') AS input_fingerprint,
    result ->> '$.output.text' AS output,
    (result ->> '$.output.size')::BIGINT AS output_size,
    result ->> '$.output.fingerprint' AS output_fingerprint,
    prompt_seq,
    decision_seq,
    ambiguous,
    subagent_type
FROM inferences
ORDER BY session, number;
