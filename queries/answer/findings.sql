-- Every finding, the gravest and surest first. `sink` is the line at which its data left, if any did.
WITH sinks AS (
    SELECT DISTINCT ON (session, sink_seq) session, sink_seq AS line,
        {'seq': sink_seq, 'process': process, 'tool_call': coalesce(own_call, tool_call)} AS sink
    FROM exposures
    LEFT JOIN actors USING (session, process)
    LEFT JOIN (SELECT session, seq AS sink_seq, min(tool_call) AS own_call FROM tool_call_events GROUP BY ALL) USING (session, sink_seq)
)
SELECT all_findings.*, (
    SELECT arg_max(sink, line) FROM sinks
    WHERE sinks.session = all_findings.session AND list_contains(evidence, line) AND path IS NOT NULL
) AS sink
FROM all_findings
ORDER BY gravity(severity, certainty), rule = 'secret_reached_model', seq, rule, subject, summary;
