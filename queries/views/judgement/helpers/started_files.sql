-- The files that each exec ran: the program, and the script that it was given.
CREATE TABLE started_files AS
SELECT session, seq, time, process, unnest(list_distinct([
    real_path,
    if(script ^@ '/', script, rtrim(cwd, '/') || '/' || regexp_replace(script, '^\./', ''))
])) AS path
FROM execs
JOIN (SELECT session, seq, script FROM commands) USING (session, seq);
