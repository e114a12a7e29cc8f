-- Every attempt to run a program. For a script, `path` is the script and `exe` its interpreter.
CREATE TABLE execs AS
WITH fields AS (
    SELECT session, seq, time, process, unnest(from_json(data, '{
        "path": "VARCHAR", "unresolved": "BOOLEAN", "name": "VARCHAR", "inferred": "VARCHAR",
        "origin": "VARCHAR", "mount_ns": "BIGINT", "root": "VARCHAR", "deleted": "BOOLEAN",
        "cut": "BIGINT", "argv": ["VARCHAR"], "argv_cut": "BIGINT", "scrubbed": "BOOLEAN",
        "cwd": "VARCHAR", "interpreter": "VARCHAR", "env": "JSON", "from_memory": "BOOLEAN",
        "error": "VARCHAR", "pipes": [{"id": "BIGINT", "access": "VARCHAR"}],
        "stdio": [{"type": "VARCHAR", "id": "BIGINT", "peer": "BIGINT", "path": "VARCHAR", "socket": "BIGINT"}]
    }'))
    FROM lines
    WHERE kind = 'exec'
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
    coalesce(origin, inferred, path) AS real_path,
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
    coalesce(pipes, []) AS pipes
FROM fields;
