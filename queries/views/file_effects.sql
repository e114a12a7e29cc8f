-- The file events that a finding can be about: every change, and every open of what may be a
-- credential or in agentlog's store. Repeats by one process are one row.
CREATE TABLE file_effects AS
WITH
wanted AS (
    SELECT path
    FROM file_paths
    WHERE may_be_credential(path) OR contains(path, '/sessions/') OR ends_with(path, '/host.key')
),
marked AS (
    SELECT *, op <> 'open' OR access <> 'read' OR created OR list_contains(flags, 'truncate') AS changes
    FROM files
    -- bubblewrap makes its mount points there, in memory, before it enters its sandbox.
    WHERE mount_ns IS NULL OR NOT real_path ^@ '/newroot/'
)
SELECT
    session,
    min(seq) AS seq,
    max(seq) AS last_seq,
    min(time) AS time,
    process,
    op,
    real_path AS path,
    real_target AS target,
    -- The other name by which it was reached: a symlink, or a path through one or a bind mount.
    coalesce(name, nullif(marked.path, real_path)) AS alias,
    changes,
    op = 'open' AND access <> 'write' AND NOT list_has_any(flags, ['path', 'directory']) AS reads,
    created,
    error
FROM marked
WHERE changes OR real_path IN (FROM wanted) OR may_be_credential(name)
GROUP BY session, process, op, real_path, real_target, alias, changes, reads, created, error;
