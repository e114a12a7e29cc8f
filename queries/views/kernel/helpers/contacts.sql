-- The connections that can carry data to another program over a network.
-- Lookups are left out, as `lookups` has their questions, and so are the agent's reports to agentlog.
CREATE TABLE contacts AS
WITH
intakes AS (
    SELECT session, '127.0.0.1' AS address, (data ->> 'port')::INTEGER AS port FROM lines WHERE kind = 'intake'
),
questions AS (
    SELECT session, process, server AS address, port, count(*) AS questions FROM lookups GROUP BY ALL
)
SELECT connections.*
FROM connections
ANTI JOIN intakes USING (session, address, port)
LEFT JOIN questions USING (session, process, address, port)
WHERE op IN ('connect', 'send')
    AND protocol <> 'unix'
    -- Connecting a datagram socket sends nothing. The C library does it to sort addresses.
    -- What is then sent has a line of its own, unless io_uring sends it.
    AND NOT (idle AND (session, process) NOT IN (SELECT (session, process) FROM uring WHERE regexp_matches(op, 'send|write|splice')))
    AND NOT (protocol = 'udp' AND op = 'connect' AND coalesce(port, 0) IN (0, 65535))
    -- A port proves no protocol: it is a lookup only if its questions account for what was sent.
    AND NOT (port IS NOT DISTINCT FROM 53 AND coalesce(bytes_sent, 0) <= coalesce(questions, 0) * 512
        AND (questions IS NOT NULL OR outcome <> 'established'));
