-- The secrets that the session made up itself, such as a key for a development server. Each first
-- appeared in a file that a task wrote with nothing to take a real secret from.
CREATE TABLE made_secrets AS
WITH
writes AS (
    SELECT session, path, path_writes.seq AS write_seq, step, task
    FROM path_writes
    ASOF JOIN programs USING (session, process, seq)
    WHERE (session, path) IN (SELECT (session, path) FROM held_secrets) AND step <> 'mode'
),
supplied AS (
    SELECT session, task, NULL AS path FROM outbound WHERE NOT is_agent
    UNION SELECT session, task, path FROM credential_uses WHERE error IS NULL
    UNION SELECT session, task, NULL FROM programs
    WHERE role = 'tool' AND purpose IS NOT NULL AND program NOT IN ('base64', 'openssl', 'xxd')
)
SELECT session, fingerprint
FROM held_secrets
JOIN writes USING (session, path)
WHERE write_seq < seq
GROUP BY session, fingerprint, path
HAVING bool_and(step <> 'replaced' AND NOT EXISTS (
        FROM supplied WHERE supplied.session = writes.session AND supplied.task = writes.task AND supplied.path IS DISTINCT FROM writes.path
    ))
    -- Otherwise it may have been there before.
    AND arg_min(step, write_seq) = 'created';
