-- A shell or an interpreter took its commands from a connection, so an outsider was in control.
-- severity: high
-- technique: T1059
SELECT DISTINCT ON (session, task, server)
    session,
    seq,
    time,
    process,
    program || ' took its commands from a connection with ' || server AS summary,
    server AS subject,
    [fetch_seq] AS evidence,
    path
FROM outside_code
WHERE is_driven
ORDER BY session, seq;
