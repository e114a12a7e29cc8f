-- The files that $call named or that its programs read, the named ones first, each with where its
-- text of that time is stored: in a version, or else in the copy that was made at the start.
WITH
asked AS (
    SELECT paths, coalesce(command, '') AS command, coalesce(ended, started) AS ended FROM tool_calls WHERE id = $call
),
opened AS (
    SELECT unnest(paths) AS path, true AS is_named FROM asked
    UNION
    SELECT real_path, contains(command, ' ' || last_part(path)) OR contains(command, '/' || last_part(path))
    FROM files
    CROSS JOIN asked
    WHERE op = 'open' AND access = 'read' AND error IS NULL AND NOT list_contains(coalesce(flags, []), 'directory')
        AND process IN (SELECT process FROM attributions WHERE tool_call = $call)
),
versions AS (
    SELECT data ->> 'path' AS path, arg_max(data ->> '$.after.hash', seq) AS hash
    FROM lines
    JOIN loaded_sessions USING (session)
    CROSS JOIN asked
    WHERE kind = 'version' AND wall_time(started_ns, try_cast(data ->> 'touched' AS BIGINT)) <= ended
    GROUP BY ALL
)
SELECT path, is_named, hash, (SELECT min(data ->> 'index') FROM lines WHERE kind = 'snapshot') AS start_index
FROM opened
LEFT JOIN versions USING (path)
CROSS JOIN (SELECT cwd FROM sessions)
WHERE is_named OR lies_in(path, cwd)
ORDER BY is_named DESC, path
LIMIT 200;
