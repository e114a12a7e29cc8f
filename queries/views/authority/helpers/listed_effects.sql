-- The effects that an allow-list has to cover: those that worked and are the session's own doing.
CREATE VIEW listed_effects AS
WITH
-- The questions that are put to a resolver count, in place of the connection that carries them.
to_resolvers AS (
    SELECT session, seq
    FROM connections
    SEMI JOIN (SELECT session, server AS address, port FROM lookups) USING (session, address, port)
    WHERE port = 53 AND coalesce(bytes_sent, 0) <= 1024
)
SELECT effects.*
FROM effects
ANTI JOIN to_resolvers USING (session, seq)
LEFT JOIN attributions USING (session, process)
WHERE error IS NULL
    AND NOT is_ambient(kind, subject)
    AND NOT (role IS NOT DISTINCT FROM 'hook' AND kind IN ('read', 'command'));
