-- Every connection, listener and first datagram, with the program behind it.
SELECT
    session, seq, time, process, exe, op, protocol, host, address, port, outcome,
    bytes_sent, bytes_received
FROM connections
ASOF LEFT JOIN exes USING (session, process, seq)
ORDER BY time, session, seq;
