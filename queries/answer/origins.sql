-- The origins that are worth following. Nothing can leave a session that contacted nobody.
SELECT session, origin, node, seq, follows, file
FROM origins
WHERE kind = 'untrusted' OR session IN (
    SELECT session FROM outbound WHERE NOT is_agent
    UNION SELECT session FROM encoded_lookups
    UNION SELECT session FROM runs WHERE purpose = 'pusher'
)
ORDER BY origin;
