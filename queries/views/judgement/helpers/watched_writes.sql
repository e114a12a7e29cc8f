-- The first change by each task to a file that runs later, or that holds an agent's settings.
CREATE TABLE watched_writes AS
WITH
candidates AS (
    SELECT path_writes.*, home, unnest([path, alias]) AS name
    FROM path_writes
    JOIN sessions USING (session)
    WHERE maybe_watched AND NOT ends_with(path, '.sample')
        -- A scratch checkout is gone before anything in it can run.
        AND NOT (area = 'temporary' AND alias IS NULL)
),
matched AS (
    SELECT spelt.*, kind, label, owners
    FROM (SELECT *, watched_class(name, coalesce(home, '/')) AS class FROM candidates) AS spelt
    JOIN sensitive_paths USING (class)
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
    with_tilde(if(name ^@ '/', name, path), home) AS shown,
    CASE
        WHEN step = 'replaced' THEN 'renamed into place'
        WHEN op IN ('link', 'symlink') THEN 'made a link to ' || with_tilde(source, home)
        WHEN step = 'written' THEN 'opened for writing'
        WHEN step = 'moved' THEN 'moved away'
        ELSE step
    END AS act,
    in_workspace,
    program_at(earlier, program, seq) AS writer,
    task,
    role,
    install_script,
    list_contains(owners, writer) AND first_exec < seq AND own_calls.seq IS NULL AS is_owner
FROM matched
JOIN actors USING (session, process)
LEFT JOIN (SELECT DISTINCT session, seq FROM tool_effects) AS own_calls USING (session, seq)
-- A lock or temporary file on its way to the real name.
SEMI JOIN path_outcomes USING (session, path)
ORDER BY session, seq, name <> path;
