-- What left the machine and raised a finding, the gravest and surest first, with the call that sent it.
SELECT DISTINCT ON (what, destination)
    sink_seq AS seq,
    what || ' ' || went(certainty, via, destination, bytes_sent) AS text,
    tool_calls.number AS call
FROM exposures
LEFT JOIN (SELECT seq AS sink_seq, min(tool_call) AS own_call FROM tool_call_events GROUP BY ALL) USING (sink_seq)
LEFT JOIN actors USING (session, process)
LEFT JOIN tool_calls ON tool_calls.id = coalesce(own_call, actors.tool_call)
WHERE sink_seq IN (SELECT unnest(evidence) FROM findings)
ORDER BY gravity(severity, certainty), via = 'model', sink_seq, what;
