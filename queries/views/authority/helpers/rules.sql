-- Each rule of a policy, a settings file or a grant, and from when until when it held.
CREATE TABLE rules AS
WITH
-- Of conversations that run side by side, one that only writes a title says nothing of the session.
threads AS (
    SELECT session, conversation, conversation AS thread,
        bool_or(kind = 'tool_call') OR min(seq) = min(min(seq)) OVER (PARTITION BY session) AS counts
    FROM claims
    WHERE thread_of(agent, conversation) <> '' AND flag IS NULL
    GROUP BY session, conversation
),
authority AS (
    SELECT
        session,
        seq,
        wall_time(started_ns, coalesce((data ->> 'changed')::BIGINT, 0)) AS time,
        process,
        kind AS source,
        data ->> 'path' AS origin,
        (data ->> 'changed') IS NULL AS found,
        '' AS thread,
        data
    FROM lines
    JOIN loaded_sessions USING (session)
    WHERE kind IN ('policy', 'settings')
    UNION ALL
    SELECT session, seq, happened, process, if(channel = 'grant', 'grant', 'agent'), agent, false,
        coalesce(thread, ''), data
    FROM claims
    LEFT JOIN threads USING (session, conversation)
    WHERE kind = 'grant' AND flag IS NULL AND counts IS NOT FALSE
),
added AS (
    SELECT *, unnest(rule_list(data -> 'rules')) AS matcher FROM authority
),
revoked AS (
    SELECT *, unnest(rule_list(data -> 'revoked')) AS matcher FROM authority
),
held AS (
    SELECT
        *,
        matcher.type IN ('mode', 'sandbox') AS is_mode,
        if(is_mode, lag(matcher.scope) OVER alike, NULL) AS previous,
        if(is_mode, lead(time) OVER alike, NULL) AS replaced,
        (
            SELECT min(revoked.time)
            FROM revoked
            WHERE revoked.session = added.session
                AND revoked.origin = added.origin
                AND revoked.thread = added.thread
                AND revoked.seq > added.seq
                AND revoked.matcher.type = added.matcher.type
                AND if(
                    -- A person need not spell a scope the same way twice.
                    revoked.source = 'grant',
                    coalesce(revoked.matcher.under, revoked.matcher.pattern, revoked.matcher.scope)
                        = coalesce(added.matcher.under, added.matcher.pattern, added.matcher.scope),
                    revoked.matcher.effect = added.matcher.effect AND revoked.matcher.scope = added.matcher.scope
                )
        ) AS withdrawn
    FROM added
    WINDOW alike AS (PARTITION BY session, origin, thread, matcher.type ORDER BY seq)
)
SELECT
    session,
    seq,
    time,
    process,
    source,
    origin,
    matcher.effect,
    matcher.type AS kind,
    matcher.scope,
    least(replaced, withdrawn, time + to_seconds((data ->> 'seconds')::BIGINT)) AS until,
    data ->> 'approver' AS approver,
    CASE
        WHEN found OR matcher.effect <> 'allow' THEN false
        -- The first mode that an agent reports is the one that it started in.
        WHEN is_mode AND source = 'agent' AND previous IS NULL THEN false
        WHEN is_mode THEN mode_rank(matcher.scope) > mode_rank(previous)
        ELSE true
    END AS widened,
    previous,
    data ->> 'reason' AS reason,
    thread,
    matcher
FROM held;
