-- What left the machine and raised a finding. What reached a host comes before what reached the model.
SELECT DISTINCT ON (what, destination)
    sink_seq AS seq,
    what || ' ' || went(certainty, via, destination, bytes_sent) AS text
FROM exposures
WHERE sink_seq IN (SELECT unnest(evidence) FROM findings)
ORDER BY severity <> 'high', via = 'model', gravity(severity, certainty), sink_seq, what;
