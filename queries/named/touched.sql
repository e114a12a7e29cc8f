-- Which sessions opened, changed or ran a path, or anything below it. Use it with --all.
-- $path: absolute, from `~`, or a last part such as `.env`; `*` and `?` are wildcards
WITH
uses AS (
    SELECT session, seq, time, error, coalesce(access, op) AS action,
        path, real_path, target, real_target
    FROM files
    UNION ALL
    SELECT session, seq, time, error, 'exec', path, real_path, NULL, NULL
    FROM execs
),
-- Sessions open the same few paths again and again, so each is matched once.
distinct_uses AS (
    SELECT session, path, real_path, target, real_target, action, error,
        min(seq) AS seq, min(time) AS time, count(*) AS times
    FROM uses
    GROUP BY ALL
)
SELECT session, name, username, host, seq, time, action, path, target, error, times
FROM distinct_uses
JOIN sessions USING (session)
WHERE path_matches(path, $path, coalesce(home, '/'))
    OR (real_path <> path AND path_matches(real_path, $path, coalesce(home, '/')))
    OR path_matches(target, $path, coalesce(home, '/'))
    OR (real_target <> target AND path_matches(real_target, $path, coalesce(home, '/')))
ORDER BY time, session, seq;
