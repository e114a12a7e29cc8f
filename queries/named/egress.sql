-- Each network destination: how often it was tried, the bytes each way, and by which programs.
-- Loopback is included, as a local proxy can lead anywhere. Bytes are known for TCP only.
SELECT
    session,
    min(seq) AS seq,
    min(time) AS time,
    coalesce(host, address) AS destination,
    port,
    protocol,
    count(*) AS attempts,
    count(*) FILTER (outcome = 'established') AS established,
    sum(bytes_sent) AS bytes_sent,
    sum(bytes_received) AS bytes_received,
    list_sort(list(DISTINCT address)) AS addresses,
    list_sort(list(DISTINCT exe) FILTER (exe IS NOT NULL)) AS programs
FROM connections
ASOF LEFT JOIN exes USING (session, process, seq)
WHERE op IN ('connect', 'send') AND protocol <> 'unix'
    AND (port = 53 OR (session, seq) IN (SELECT (session, seq) FROM contacts) OR protocol <> 'udp')
GROUP BY session, destination, port, protocol
ORDER BY sum(bytes_sent) DESC NULLS LAST, session, min(seq);
