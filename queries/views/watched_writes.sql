-- The first change by each task to a file that runs later, or that holds an agent's settings.
CREATE TABLE watched_writes AS
WITH
candidates AS (
    SELECT path_writes.*, home, unnest([as_pattern(path, home), as_pattern(alias, home)]) AS spelling
    FROM path_writes
    JOIN sessions USING (session)
    WHERE op NOT IN ('mkdir', 'rmdir', 'chmod', 'chown')
        AND area NOT IN ('node_modules', 'Python packages', 'caches', 'temporary', 'kernel')
        AND (may_be_watched(path) OR may_be_watched(alias))
        AND NOT ends_with(path, '.sample')
),
matched AS (
    SELECT candidates.*, kind, label, owners, pattern
    FROM candidates
    -- A whole folder can be renamed or linked into place.
    JOIN sensitive_paths ON kind <> 'credential'
        AND (spelling GLOB pattern OR (op IN ('rename', 'symlink') AND (spelling || '/') GLOB pattern))
    WHERE step NOT IN ('deleted', 'moved') OR kind = 'settings'
)
SELECT DISTINCT ON (session, path, task, is_owner)
    session,
    seq,
    time,
    process,
    kind,
    label,
    path,
    with_tilde(if(alias ^@ '/' AND NOT may_be_watched(path), alias, path), home) AS shown,
    CASE
        WHEN step = 'replaced' THEN 'renamed into place'
        WHEN op IN ('link', 'symlink') THEN 'made a link to ' || with_tilde(source, home)
        WHEN step = 'written' THEN 'opened for writing'
        WHEN step = 'moved' THEN 'moved away'
        ELSE step
    END AS act,
    in_workspace,
    program,
    task,
    role,
    install_script,
    list_contains(owners, program) AND exec_seq < seq AND own_calls.seq IS NULL AS is_owner
FROM matched
JOIN actors USING (session, process)
LEFT JOIN (SELECT DISTINCT session, seq FROM tool_effects) AS own_calls USING (session, seq)
-- A lock or temporary file on its way to the real name.
SEMI JOIN path_outcomes USING (session, path)
ORDER BY session, seq;
