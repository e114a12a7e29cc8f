-- `findings` with the silenced ones too, each with its reason in `silenced`.
CREATE MACRO gravity(severity, certainty) AS
    list_position(['high', 'medium', 'low'], severity) * 10 + CASE certainty WHEN 'seen' THEN 0 WHEN 'could' THEN 1 WHEN 'opened' THEN 3 ELSE 2 END;

CREATE VIEW all_findings AS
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
    -- What one tool call or install script did is one incident, named after its gravest finding.
    first_value(seq) OVER (
        PARTITION BY session, coalesce(if(starts_with(task, 'script'), task, NULL), 'call ' || own_calls.tool_call,
            if(starts_with(task, 'call'), task, NULL), 'process ' || process, 'line ' || seq)
        ORDER BY gravity(coalesce(raised.severity, finding_rules.severity), certainty), seq
    ) AS incident
FROM raised_findings AS raised
JOIN finding_rules USING (rule)
LEFT JOIN actors USING (session, process)
LEFT JOIN (SELECT session, seq, min(tool_call) AS tool_call FROM tool_call_events GROUP BY ALL) AS own_calls
    USING (session, seq);
