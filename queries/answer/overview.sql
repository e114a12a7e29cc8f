-- Who and what a session was.
SELECT
    session AS id,
    name,
    (SELECT program FROM actors WHERE process = 1) AS agent,
    coalesce(argv, []) AS argv,
    coalesce(username, uid::VARCHAR) AS user,
    host,
    cwd,
    home,
    started,
    ended,
    agent_ended,
    exit_code,
    signal
FROM sessions;
