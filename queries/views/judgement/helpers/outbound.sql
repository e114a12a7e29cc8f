-- Attempts to reach a network address, without name lookups and the agent's reports to agentlog.
CREATE TABLE outbound AS
WITH intakes AS (
    SELECT session, max((data ->> 'port')::INTEGER) AS intake_port FROM lines WHERE kind = 'intake' GROUP BY ALL
)
SELECT
    session,
    seq,
    time,
    process,
    address,
    port,
    host,
    protocol,
    outcome,
    bytes_sent,
    bytes_received,
    regexp_matches(address, '^(127\.|0\.0\.0\.0$|::1?$)') AS is_loopback,
    -- A loopback connection that asks for another host is to a proxy, which can lead anywhere.
    is_loopback AND coalesce(regexp_matches(host, '(^|\.)localhost$|^127\.[0-9.]+$|^\[?::1'), true) AS is_local,
    if(host IS NULL OR is_local, if(contains(address, ':'), '[' || address || ']', address) || coalesce(':' || port, ''), host)
        AS destination,
    program,
    role,
    task,
    tool_call,
    install_script
FROM connections
JOIN actors USING (session, process)
LEFT JOIN intakes USING (session)
WHERE op IN ('connect', 'send')
    AND protocol <> 'unix'
    -- The C library sorts addresses by connecting to port 0 or 65535, and sends nothing.
    AND NOT (protocol = 'udp' AND op = 'connect' AND coalesce(port, 0) IN (0, 65535))
    AND port IS DISTINCT FROM 53
    AND NOT coalesce(address = '127.0.0.1' AND port = intake_port, false);
