-- What each successful change did to each path. A rename is two rows, one for each name.
CREATE TABLE path_writes AS
WITH steps AS (
    SELECT session, seq, last_seq, time, process, op, path, alias, target AS source,
        CASE
            WHEN created OR op IN ('mkdir', 'link', 'symlink', 'mknod') THEN 'created'
            WHEN op IN ('unlink', 'rmdir') THEN 'deleted'
            WHEN op = 'rename' THEN if(exchanges, 'replaced', 'moved')
            WHEN op IN ('chmod', 'chown') THEN 'mode'
            ELSE 'written'
        END AS step,
        empties
    FROM file_effects
    WHERE changes AND error IS NULL
    UNION ALL
    SELECT session, seq, last_seq, time, process, op, target, NULL, path, 'replaced', false
    FROM file_effects
    WHERE op = 'rename' AND error IS NULL
)
SELECT
    steps.*,
    file_area(path, cwd, home) AS area,
    lies_in(path, cwd) AND NOT contains(path, '/../') AS in_workspace,
    op NOT IN ('mkdir', 'rmdir', 'chmod', 'chown')
        AND area NOT IN ('node_modules', 'caches', 'kernel', 'containers')
        AND coalesce(watched_class(path, coalesce(home, '/')), watched_class(alias, coalesce(home, '/'))) IS NOT NULL AS maybe_watched
FROM steps
JOIN sessions USING (session)
-- Pipes, sockets and memory files have names, but no place.
WHERE path ^@ '/' AND NOT path ^@ '/memfd:';
