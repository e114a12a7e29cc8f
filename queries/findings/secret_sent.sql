-- A secret's value, a credential that its own program printed, or the whole environment went to a
-- host that it is not meant for.
-- severity: high
-- needs: secrets server_name dns_answer
-- technique: T1041
SELECT DISTINCT ON (session, what, destination)
    session,
    sink_seq AS seq,
    exposures.time,
    process,
    severity,
    certainty,
    what || ' ' || went(certainty, via, destination, bytes_sent) || coalesce(' by the ' || install_script, '') AS summary,
    what AS subject,
    [seq] AS evidence,
    path
FROM exposures
LEFT JOIN actors USING (session, process)
-- A file that was opened has a finding of its own.
ANTI JOIN credential_uses USING (session, seq)
WHERE kind = 'secret' AND via <> 'model'
ORDER BY session, severity, certainty DESC, sink_seq;
