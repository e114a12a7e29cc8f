-- The grants pane of `watch`: what the session holds, the newest first.
SELECT concat_ws(' ', kind, scope, '(' || source || ')') AS text, source <> 'inherited' AS is_new
FROM grants
WHERE until IS NULL OR until > now()
ORDER BY seq DESC;
