-- Every finding, the gravest first.
FROM all_findings
ORDER BY list_position(['high', 'medium', 'low'], severity), seq, rule, subject, summary;
