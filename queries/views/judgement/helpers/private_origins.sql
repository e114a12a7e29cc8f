-- Where the user's own data came into a program: files outside the workspace, the workspace, or a database.
CREATE TABLE private_origins AS
WITH
taken_in AS (
    SELECT session, run, seq, path, area, false AS is_input FROM file_reads
    UNION ALL
    SELECT session, run, run, path, area, true FROM given_files JOIN (SELECT DISTINCT session, path, area FROM file_reads) USING (session, path)
),
reads AS (
    SELECT session, run, seq, path, home, cwd, node, area,
        lies_in(path, cwd) AS in_workspace,
        purpose IS NOT DISTINCT FROM 'copier' OR program IN ('rsync', 'scp', 'rclone') AS copies,
        is_input OR coalesce(names_file(data, path) AND last_part(path) IS DISTINCT FROM last_part(script), false)
            OR is_shell AND code IS NOT NULL AND names_file(code, path) AS named
    FROM taken_in
    JOIN flow_programs USING (session, run)
    JOIN sessions USING (session)
    ANTI JOIN credential_uses USING (session, path)
    WHERE area NOT IN ('temporary', 'caches', 'build output')
        AND coalesce(purpose, '') NOT IN ('installer', 'committer', 'pusher')
        AND (session, path) NOT IN (SELECT (session, path) FROM path_writes WHERE step = 'created' AND NOT in_workspace)
        AND (session, path) NOT IN (SELECT (session, path) FROM started_files)
)
SELECT
    session,
    run,
    min(seq) AS seq,
    'private' AS kind,
    any_value(node) AS node,
    in_workspace,
    CASE
        WHEN count(*) = 1 THEN with_tilde(min(path), any_value(home))
        WHEN in_workspace THEN counted(count(*), 'file', 'files') || ' of the workspace'
        ELSE counted(count(*), 'file', 'files') || ' in ' || with_tilde(mode(top_folder(path, cwd, home)), any_value(home))
    END AS what,
    CASE WHEN NOT in_workspace THEN 'personal' WHEN bool_or(area = 'git') THEN 'repository' ELSE 'workspace' END AS label,
    if(bool_or(named OR copies), 'taken', 'met') AS how,
    if(how = 'taken', list_filter(by_any_edge(), lambda via: via <> 'commit' OR NOT in_workspace), by_output()) AS follows
FROM reads
-- Programs read their own settings, and the system's, all the time.
WHERE in_workspace OR named OR copies AND area <> 'system' OR area = 'home' AND NOT contains(path[length(home):], '/.')
GROUP BY session, run, in_workspace
HAVING how = 'taken' OR count(*) >= if(in_workspace, 20, 1)
UNION ALL BY NAME
-- A client hands over what its database holds. A schema is committed every day, so a commit is no sink.
SELECT session, run, min(outbound.seq) AS seq, 'private' AS kind, node, false AS in_workspace,
    'data from the database at ' || min(destination) AS what, 'database' AS label, 'taken' AS how,
    ['stdin', 'stdout', 'guess', 'send', 'ask', 'read', 'write', 'rename'] AS follows, list(destination) AS own_servers
FROM outbound
JOIN flow_programs USING (session, run)
WHERE flow_programs.purpose = 'database' AND outcome = 'established' AND NOT is_own
GROUP BY session, run, node;
