-- Every connection, listener and first datagram, with the program behind it.
SELECT
    session, connections.seq, time, process, exe, op, protocol, host, address, port, outcome,
    bytes_sent, bytes_received
FROM connections
LEFT JOIN process_tree USING (session, process)
ORDER BY time, session, connections.seq;
