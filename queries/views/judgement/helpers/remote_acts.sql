-- What each command asked of a database or another system, and where that is.
-- A statement comes from the command's arguments, from the shell that feeds it, or from a file.
CREATE TABLE remote_acts AS
WITH RECURSIVE
-- A wrapper and the program that it turns into are one command.
clients AS (
    SELECT DISTINCT ON (session, process) session, seq, time, process, program, arguments, typed, remote
    FROM commands
    WHERE remote IS NOT NULL
    ORDER BY session, process, seq DESC
),
ancestry AS (
    SELECT session, seq AS client, process FROM clients
    UNION
    SELECT session, client, parent FROM ancestry JOIN process_tree USING (session, process)
),
family AS (
    SELECT session, seq AS client, process FROM clients
    UNION
    SELECT family.session, client, process_tree.process
    FROM family
    JOIN process_tree ON process_tree.session = family.session AND parent = family.process
),
given AS (
    SELECT session, seq, process, NULL::TIMESTAMP AS time, NULL::VARCHAR AS file, it.client AS program, it.arguments, unnest(it.acts) AS act
    FROM (SELECT session, seq, process, unnest(feeds) AS it FROM runs)
    UNION ALL
    SELECT session, seq, process, time, data ->> 'path', data ->> 'client', NULL,
        {'harm': data ->> 'harm', 'statement': data ->> 'statement', 'object': data ->> 'object'}
    FROM lines
    WHERE kind = 'statement'
),
-- A script may start several clients, and its words may hold variables.
fed AS (
    SELECT DISTINCT ON (given.session, given.seq, given.arguments, act) given.session, client AS seq, act, file
    FROM given
    JOIN ancestry USING (session, process)
    JOIN clients ON clients.session = given.session AND clients.seq = client AND clients.program = given.program
    ORDER BY given.session, given.seq, given.arguments, act,
        given.arguments IS DISTINCT FROM clients.arguments, abs(epoch_us(given.time) - epoch_us(clients.time)), client
),
acts AS (
    SELECT session, seq, unnest(remote.acts) AS act, NULL::VARCHAR AS file FROM clients
    UNION
    FROM fed
),
listeners AS (
    SELECT DISTINCT session, address FROM connections WHERE op = 'listen' AND protocol = 'unix'
),
reached AS (
    SELECT session, client AS seq, arg_max(coalesce(name, destination), coalesce(bytes_sent, 0)) AS destination,
        bool_and(is_local) AS is_local, bool_and(is_own) AS is_own
    FROM (
        SELECT session, process, name, destination, bytes_sent, is_local, is_own FROM outbound
        UNION ALL BY NAME
        SELECT session, process, true AS is_local, true AS is_own
        FROM connections
        SEMI JOIN listeners USING (session, address)
        WHERE op = 'connect'
    )
    JOIN family USING (session, process)
    GROUP BY ALL
),
-- git gives the repository's address to the helper that it starts.
pushed AS (
    SELECT session, client AS seq, min(nullif(regexp_extract(arguments[-1], '(?:://[^/]+/|^git-receive-pack ''/?)([^''?]+)', 1), '')) AS repository
    FROM commands
    JOIN family USING (session, process)
    WHERE program ^@ 'git-remote-' OR program = 'ssh'
    GROUP BY ALL
),
-- The file that a client such as sqlite3 opened as its database.
opened AS (
    SELECT clients.session, clients.seq, any_value(path) AS database_file
    FROM clients
    JOIN path_writes ON path_writes.session = clients.session AND path_writes.process = clients.process
        AND last_part(coalesce(alias, path)) = last_part(remote.name)
    WHERE remote.is_file
    GROUP BY ALL
)
SELECT session, seq, time, process, program, typed, act.harm, act.statement, act.object, file,
    remote.is_database, remote.is_file, remote.name AS database, database_file,
    coalesce(remote.host, destination) AS host,
    repository,
    coalesce(is_local, host IS NULL) AS is_local,
    is_own IS TRUE AS is_own
FROM acts
JOIN clients USING (session, seq)
LEFT JOIN reached USING (session, seq)
LEFT JOIN pushed USING (session, seq)
LEFT JOIN opened USING (session, seq);
