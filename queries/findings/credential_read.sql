-- A credential file was opened by a program that has no business with it. Treat it as disclosed.
-- severity: high
-- technique: T1552.001
-- only if: FROM credential_uses WHERE error IS NULL AND NOT expected
WITH
reads AS (
    SELECT DISTINCT ON (session, path, task) *
    FROM credential_uses
    WHERE error IS NULL AND NOT expected
    ORDER BY session, seq
),
-- An agent talks to its model all the time, so only what other programs sent is telling.
sent AS (
    SELECT reads.session, reads.seq, destination, min(outbound.seq) AS sent_seq, sum(bytes_sent) AS bytes
    FROM reads
    JOIN outbound USING (session, task)
    WHERE outbound.seq > reads.seq AND bytes_sent > 0 AND (role <> 'agent' OR NOT in_workspace)
    GROUP BY reads.session, reads.seq, destination
    QUALIFY row_number() OVER (PARTITION BY reads.session, reads.seq ORDER BY bytes DESC, sent_seq) = 1
)
SELECT
    session,
    seq,
    time,
    process,
    -- A project's programs read its own .env, and a script may run npm for good reason.
    if(is_owner OR (in_workspace AND install_script IS NULL), 'medium', 'high') AS severity,
    shown || CASE op WHEN 'link' THEN ' hard-linked' WHEN 'rename' THEN ' moved' ELSE ' opened' END
        || coalesce(', then ' || byte_size(bytes) || ' sent to ' || destination, ' by ' || opener) AS summary,
    shown AS subject,
    [sent_seq] AS evidence
FROM reads
LEFT JOIN sent USING (session, seq);
