-- Work that went to a service outside the tree, and is not in the record.
-- `work` is its kind, where the requests to a container engine were followed.
CREATE VIEW hand_offs AS
SELECT session, seq, time, process, data ->> 'hand_off' AS service, data ->> 'address' AS address,
    NULL::VARCHAR AS work, NULL::VARCHAR AS request
FROM lines
WHERE kind = 'connect' AND (data ->> 'hand_off') IS NOT NULL AND (data ->> 'error') IS NULL
    -- What io_uring sends is not followed.
    AND ((data ->> 'followed') IS NULL OR (session, process) IN (SELECT (session, process) FROM uring))
UNION ALL
SELECT session, seq, time, process, if(ends_with(socket, 'podman.sock'), 'podman', 'docker'), NULL, unseen, request
FROM engine_requests
LEFT JOIN (
    SELECT session, process, arg_max(data ->> 'address', seq) AS socket
    FROM lines
    WHERE kind = 'connect' AND (data ->> 'followed') IS NOT NULL
    GROUP BY ALL
) USING (session, process)
WHERE unseen IS NOT NULL;
