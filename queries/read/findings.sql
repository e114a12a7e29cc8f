-- The findings that `timeline` and `tail` put among the events, the last first.
SELECT
    seq,
    time,
    process,
    concat_ws(' ', severity, rule, subject) AS key,
    rule,
    severity,
    summary,
    subject,
    technique,
    explanation,
    json_object(
        'kind', 'finding', 'rule', rule, 'severity', severity, 'summary', summary,
        'subject', subject, 'evidence', evidence, 'tool_call', tool_call, 'technique', technique
    ) AS data
FROM findings
ORDER BY seq DESC, key DESC;
