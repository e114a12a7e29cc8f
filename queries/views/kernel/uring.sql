-- io_uring requests that can change a file or use the network, and have no row elsewhere.
CREATE VIEW uring AS
SELECT session, seq, time, process, data ->> 'op' AS op, (data ->> 'count')::BIGINT AS count
FROM lines
WHERE kind = 'uring';
