-- Every attempt to run a program. For a script, `path` is the script and `exe` its interpreter.
CREATE TABLE execs AS
WITH
fields AS (
    SELECT session, seq, time, process, unnest(from_json(data, '{
        "path": "VARCHAR", "unresolved": "BOOLEAN", "name": "VARCHAR", "inferred": "VARCHAR",
        "origin": "VARCHAR", "mount_ns": "BIGINT", "root": "VARCHAR", "deleted": "BOOLEAN",
        "cut": "BIGINT", "argv": ["VARCHAR"], "argv_cut": "BIGINT", "scrubbed": "BOOLEAN",
        "cwd": "VARCHAR", "interpreter": "VARCHAR", "env": "JSON", "from_memory": "BOOLEAN",
        "error": "VARCHAR", "container": "VARCHAR", "pipes": [{"id": "BIGINT", "access": "VARCHAR"}],
        "stdio": [{"type": "VARCHAR", "id": "BIGINT", "peer": "BIGINT", "path": "VARCHAR", "socket": "BIGINT"}]
    }'))
    FROM lines
    WHERE kind = 'exec'
),
hashes AS (
    SELECT session, time, data ->> 'path' AS hashed, data ->> 'sha256' AS sha256 FROM lines WHERE kind = 'program'
),
located AS (
    SELECT *, coalesce(origin, inferred, path) AS hashed FROM fields
),
-- By itself, as such a join sorts every column that it is given.
digests AS (
    SELECT session, seq, sha256
    FROM (SELECT session, seq, time, hashed FROM located)
    ASOF JOIN hashes USING (session, hashed, time)
)
SELECT
    session,
    seq,
    time,
    process,
    path,
    argv,
    cwd,
    error,
    coalesce(interpreter, path) AS exe,
    interpreter,
    hashed AS real_path,
    unresolved IS NOT TRUE AS resolved,
    coalesce(env, '{}') AS env,
    from_memory IS TRUE AS from_memory,
    deleted IS TRUE AS deleted,
    scrubbed IS TRUE AS scrubbed,
    argv_cut,
    name,
    inferred,
    origin,
    mount_ns,
    root,
    cut,
    stdio,
    coalesce(pipes, []) AS pipes,
    if(error IS NULL, sha256, NULL) AS sha256,
    container
FROM located
LEFT JOIN digests USING (session, seq)
ORDER BY session, seq;
