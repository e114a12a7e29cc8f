-- What a policy would have to allow. A command is needed whatever its arguments.
SELECT DISTINCT
    kind,
    if(kind = 'command', split_part(subject, ' ', 1), subject) AS subject,
    coalesce(home, '/') AS home,
    coalesce(cwd, '/') AS cwd
FROM listed_effects
JOIN sessions USING (session);
