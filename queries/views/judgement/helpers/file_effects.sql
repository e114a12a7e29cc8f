-- The file events that a finding can be about: every change, and every open of what may be a
-- credential, of a library that looks one up, or of a file in agentlog's store. Repeats by one process are one row.
CREATE TABLE file_effects AS
WITH
wanted_paths AS (
    SELECT path
    FROM file_paths
    WHERE may_be_credential(path) OR library_class(path) IS NOT NULL OR path IN (SELECT path FROM inspected)
        OR contains(path, '/sessions/') OR ends_with(path, '/host.key')
),
marked AS (
    SELECT *, writes AS changes
    FROM file_shapes
),
wanted AS MATERIALIZED (
    SELECT shape, path
    FROM file_groups
    JOIN marked USING (shape)
    WHERE (changes OR coalesce(other_path, path) IN (FROM wanted_paths) OR may_be_credential(name))
        AND NOT is_sandbox_setup(coalesce(other_path, path), mount_ns)
),
repeats AS (
    SELECT shape, path, process, min(seq) AS seq, max(seq) AS last_seq, min(time) AS time
    -- Most rows are turned down by their shape, which is far cheaper to compare than a path.
    FROM (FROM file_rows WHERE shape IN (SELECT shape FROM wanted))
    SEMI JOIN wanted USING (shape, path)
    GROUP BY ALL
),
described AS (
    SELECT *, coalesce(other_path, path) AS real_path
    FROM repeats
    JOIN marked USING (shape)
    LEFT JOIN runtimes USING (session, process)
    WHERE is_runtime IS NULL OR container IS NOT NULL
)
SELECT
    session,
    min(seq) AS seq,
    max(last_seq) AS last_seq,
    min(wall_time(started_ns, time)) AS time,
    process,
    kind AS op,
    real_path AS path,
    real_target AS target,
    -- The other name by which it was reached: a symlink, or a path through one or a bind mount.
    -- What a container calls a file says nothing of what it is on the host.
    if(container IS NULL, coalesce(name, nullif(described.path, real_path)), NULL) AS alias,
    changes,
    kind = 'open' AND access <> 'write' AND NOT list_has_any(flags, ['path', 'directory']) AS reads,
    created,
    kind = 'truncate' OR list_contains(flags, 'truncate') AS empties,
    list_contains(flags, 'exchange') AS exchanges,
    error
FROM described
GROUP BY session, process, kind, real_path, real_target, alias, changes, reads, created, empties, exchanges, error;
