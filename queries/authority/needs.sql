-- What a policy would have to allow. A command is needed whatever its arguments.
SELECT DISTINCT
    kind,
    if(kind = 'command', program, subject) AS subject,
    coalesce(home, '/') AS home,
    coalesce(cwd, '/') AS cwd
FROM listed_effects
LEFT JOIN (SELECT session, seq, called AS program FROM commands) USING (session, seq)
JOIN sessions USING (session);
