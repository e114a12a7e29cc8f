-- `findings` with the silenced ones too, each with its reason in `silenced`.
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
    ) AS silenced
FROM raised_findings AS raised
JOIN finding_rules USING (rule)
LEFT JOIN actors USING (session, process)
LEFT JOIN (SELECT session, seq, min(tool_call) AS tool_call FROM tool_effects GROUP BY ALL) AS own_calls
    USING (session, seq);
