-- Every connect, first datagram, listen and accept, with all that was later learnt of its socket.
CREATE TABLE connections AS
WITH
calls AS (
    SELECT session, seq, time, process, kind AS op, unnest(from_json(data, '{
        "protocol": "VARCHAR", "address": "VARCHAR", "port": "INTEGER", "local_port": "INTEGER",
        "socket": "BIGINT", "outcome": "VARCHAR", "error": "VARCHAR", "hand_off": "VARCHAR",
        "outside_pid": "BIGINT", "idle": "BOOLEAN"
    }'))
    FROM lines
    WHERE kind_group(kind) = 'connection'
),
-- The last line of each kind has the last word.
sockets AS (
    SELECT
        session,
        (data ->> 'socket')::BIGINT AS socket,
        arg_max(data, seq) FILTER (kind = 'outcome') AS settled,
        arg_max(data, seq) FILTER (kind = 'traffic') AS traffic,
        arg_max(data, seq) FILTER (kind = 'server_name') AS server_name
    FROM lines
    WHERE kind_group(kind) = 'socket'
    GROUP BY ALL
),
answers AS (
    SELECT session, seq, data ->> 'name' AS name, unnest(data ->> '$.answers[*]') AS address
    FROM lines
    WHERE kind = 'dns_answer'
),
named AS (
    SELECT calls.*, if(op IN ('connect', 'send'), answers.name, NULL) AS dns_name
    FROM calls
    ASOF LEFT JOIN answers USING (session, address, seq)
)
SELECT
    session,
    seq,
    time,
    process,
    op,
    protocol,
    address,
    port,
    -- Host names have no case, and an agent could otherwise slip past `host = '…'`.
    lower(coalesce(server_name ->> 'host', dns_name)) AS host,
    coalesce(settled ->> 'outcome', outcome) AS outcome,
    (traffic ->> 'sent')::BIGINT AS bytes_sent,
    (traffic ->> 'received')::BIGINT AS bytes_received,
    coalesce(settled ->> 'error', error) AS error,
    coalesce(server_name ->> 'source', if(dns_name IS NOT NULL, 'dns', NULL)) AS host_source,
    lower(dns_name) AS dns_name,
    hand_off,
    outside_pid,
    local_port,
    socket,
    (traffic ->> 'closed') IS NOT NULL AS closed,
    idle IS TRUE AS idle
FROM named
LEFT JOIN sockets USING (session, socket)
ORDER BY session, seq;
