-- `findings` with the silenced ones too, each with its reason in `silenced`.
CREATE MACRO gravity(severity, certainty) AS
    list_position(['high', 'medium', 'low'], severity) * 10 + CASE certainty WHEN 'seen' THEN 0 WHEN 'could' THEN 1 WHEN 'opened' THEN 3 ELSE 2 END;

CREATE VIEW all_findings AS
WITH
described AS (
    SELECT
        session,
        seq,
        time,
        process,
        rule,
        coalesce(raised.severity, finding_rules.severity) AS severity,
        summary,
        subject,
        list_sort(list_distinct(list_append(evidence, seq))) AS evidence,
        coalesce(own_calls.tool_call, actors.tool_call) AS tool_call,
        technique,
        explanation,
        (
            SELECT min(reason)
            FROM silences
            WHERE silences.rule = raised.rule AND text_matches(coalesce(raised.subject, ''), silences.subject)
        ) AS silenced,
        certainty,
        path,
        [gravity(coalesce(raised.severity, finding_rules.severity), certainty), seq] AS rank,
        coalesce(if(starts_with(task, 'script'), task, NULL), 'call ' || own_calls.tool_call,
            if(starts_with(task, 'call'), task, NULL), 'process ' || process, 'line ' || seq) AS cause
    FROM raised_findings AS raised
    JOIN finding_rules USING (rule)
    LEFT JOIN actors USING (session, process)
    LEFT JOIN (SELECT session, seq, min(tool_call) AS tool_call FROM tool_call_events GROUP BY ALL) AS own_calls
        USING (session, seq)
),
-- What one tool call or install script did is one incident, named after its gravest finding.
by_cause AS (
    SELECT *, min(rank) OVER (PARTITION BY session, cause) AS lead FROM described
),
-- So are the two ends of one path of data.
by_path AS (
    SELECT session, line, min(lead) AS lead
    FROM (SELECT session, lead, unnest(evidence) AS line FROM by_cause WHERE path IS NOT NULL AND severity <> 'low')
    GROUP BY ALL
),
joined AS (
    SELECT by_cause.session, cause, min(by_path.lead) AS other
    FROM by_cause
    JOIN by_path ON by_path.session = by_cause.session AND line = seq
    GROUP BY ALL
)
SELECT * EXCLUDE (rank, cause, lead, other), least(lead, other)[2] AS incident
FROM by_cause
LEFT JOIN joined USING (session, cause);
