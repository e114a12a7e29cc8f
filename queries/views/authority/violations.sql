-- What was done against what was granted: the first such event of each process and subject.
-- `reason` is `outside_policy`, `denied_by_policy`, `denied_by_agent` or `after_refusal`.
CREATE TABLE violations AS
WITH RECURSIVE
policies AS (
    SELECT session, seq, data FROM lines WHERE kind = 'policy'
),
against_policy AS (
    SELECT broken.*, policies.seq AS rule_seq
    FROM breaches((
        SELECT json_group_array(json_merge_patch(data, json_object('session', session)))
        FROM policies
    )) AS broken
    JOIN policies USING (session)
),
-- An agent's deny rule binds its tools, but not a script that opens the file itself.
covered AS (
    SELECT session, kind, subject, aliases, effect, scope AS rule, seq AS rule_seq, time AS since,
        coalesce(until, 'infinity') AS until, matcher.priority, if(origin = 'command line', process, NULL) AS bound
    FROM subjects
    JOIN rules USING (session, kind)
    WHERE (effect = 'deny' OR matcher.priority IS NOT NULL) AND source <> 'policy' AND covers(matcher, spelling)
),
denied AS (
    SELECT DISTINCT *
    FROM covered
    QUALIFY effect = 'deny'
        AND (priority < max(priority) FILTER (effect <> 'deny') OVER (PARTITION BY session, kind, subject, aliases)) IS NOT TRUE
),
-- A rule on one agent's command line says nothing of another agent.
below AS (
    SELECT DISTINCT session, bound, bound AS process FROM denied WHERE bound IS NOT NULL
    UNION
    SELECT below.session, bound, child.process
    FROM below
    JOIN process_tree AS child ON child.session = below.session AND child.parent = below.process
),
against_agent AS (
    SELECT session, seq, time, process, 'denied_by_agent' AS reason, kind, subject, rule, error,
        rule_seq
    FROM effects
    JOIN denied USING (session, kind, subject, aliases)
    JOIN attributions USING (session, process)
    ANTI JOIN chores USING (session, process)
    WHERE time BETWEEN since AND until
        AND (role IN ('tool', 'other') OR kind IN ('read', 'write'))
        AND (bound IS NULL OR (session, bound, process) IN (FROM below))
),
-- A refusal stands until a call for the same thing is allowed.
targets AS (
    SELECT session, id, started, decision, decision_seq, summary, unnest(list_concat(
        [{kind: 'command', target: tool_calls.command}, {kind: 'host', target: tool_calls.host}],
        list_transform(paths, lambda path: {kind: if(writes, 'write', 'read'), target: path})
    ), max_depth := 2)
    FROM tool_calls
    JOIN (SELECT session, id, writes FROM reported_calls) USING (session, id)
),
refusals AS (
    SELECT
        session,
        kind,
        target,
        decision,
        summary AS rule,
        decision_seq AS rule_seq,
        started AS since,
        coalesce(min(started) FILTER (decision <> 'refused') OVER later, 'infinity') AS until
    FROM targets
    WHERE target IS NOT NULL
    WINDOW later AS (
        PARTITION BY session, kind, target
        ORDER BY started
        ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING
    )
    QUALIFY decision = 'refused'
),
acts AS (
    SELECT session, seq, time, process, kind, error,
        if(kind = 'host', regexp_replace(subject, ':\d+$', ''), subject) AS target
    FROM effects
    WHERE session IN (SELECT session FROM refusals)
    UNION ALL
    SELECT session, seq, time, process, 'command', NULL, command FROM commands WHERE shell
),
after_refusal AS (
    SELECT session, seq, time, process, 'after_refusal' AS reason, kind, target AS subject, rule,
        error, rule_seq
    FROM acts
    JOIN refusals USING (session, kind, target)
    ANTI JOIN chores USING (session, process)
    WHERE time BETWEEN since AND until
    UNION ALL
    SELECT session, commands.seq, commands.time, process, 'after_refusal', 'command',
        commands.command, summary, NULL, decision_seq
    FROM attributions
    JOIN commands USING (session, process)
    JOIN (SELECT * EXCLUDE (process), id AS tool_call FROM tool_calls) USING (session, tool_call)
    WHERE decision = 'refused' AND process = root AND first
),
firsts AS (
    SELECT
        session,
        process,
        reason,
        kind,
        subject,
        unnest(first({seq: seq, time: time, rule: rule, rule_seq: rule_seq, error: error} ORDER BY seq, rule_seq)),
        count(DISTINCT seq) AS count
    FROM (
        FROM against_policy
        UNION ALL BY NAME FROM against_agent
        UNION ALL BY NAME FROM after_refusal
    )
    GROUP BY session, process, reason, kind, subject
)
SELECT
    session,
    seq,
    firsts.time,
    process,
    coalesce(tool_effects.tool_call, attributions.tool_call) AS tool_call,
    reason,
    kind,
    subject,
    rule,
    rule_seq,
    error,
    count
FROM firsts
LEFT JOIN attributions USING (session, process)
LEFT JOIN tool_effects USING (session, process, seq)
ORDER BY session, seq;
