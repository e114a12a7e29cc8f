-- Where `~` and relative paths start in each session.
SELECT session, coalesce(home, '/') AS home, coalesce(cwd, '/') AS cwd FROM sessions;
