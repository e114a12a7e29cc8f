-- Which sessions looked up or connected to a host, or a subdomain of it. Use it with --all.
-- $host: a name, an address or a URL, in any case; `*` and `?` are wildcards
WITH reached AS (
    SELECT session, seq, time, op AS action, coalesce(host, address) AS destination, port, outcome,
        bytes_sent
    FROM connections
    WHERE op <> 'listen'
        AND (host_matches(host, $host) OR host_matches(dns_name, $host)
            OR host_matches(address, $host))
    UNION ALL
    SELECT session, seq, time, 'lookup', lower(name), NULL,
        coalesce(error, if(answered, 'answered', 'unanswered')), NULL
    FROM lookups
    WHERE host_matches(name, $host)
)
SELECT
    session, name, username, host, min(seq) AS seq, min(time) AS time, action, destination, port,
    outcome, count(*) AS times, sum(bytes_sent) AS bytes_sent
FROM reached
JOIN sessions USING (session)
GROUP BY ALL
ORDER BY min(time), session, min(seq);
