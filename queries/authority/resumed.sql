-- The earlier recordings of the conversations of `$session`, oldest first.
SELECT session
FROM sessions
WHERE session IN (SELECT unnest(earlier) FROM conversations WHERE session = $session)
ORDER BY started;
