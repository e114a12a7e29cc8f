-- The other side of the connection that line $seq made, or that has the socket $socket.
SELECT address, port, host, outcome, bytes_sent, bytes_received
FROM connections
WHERE seq = $seq OR socket = $socket;
