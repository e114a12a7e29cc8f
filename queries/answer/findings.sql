-- Every finding, the gravest and surest first.
FROM all_findings
ORDER BY gravity(severity, certainty), seq, rule, subject, summary;
