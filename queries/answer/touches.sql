-- The first time that each process did each thing to the path or host $typed, changes first.
WITH
uses AS (
    SELECT seq, process, error, writes AS changes, op, path, real_path, name,
        if(op = 'symlink', NULL, real_target) AS target
    FROM file_acts
    LEFT JOIN runtimes USING (session, process)
    WHERE is_runtime IS NULL OR container IS NOT NULL
    UNION ALL
    SELECT seq, process, error, true, 'exec', path, real_path, name, NULL FROM execs
),
paths AS (
    SELECT min(seq) AS seq, count(*) AS times, process, error, changes, op, path, real_path, name, target
    FROM uses
    -- Far cheaper than the match itself.
    WHERE contains(path, $needle) OR contains(real_path, $needle) OR contains(name, $needle) OR contains(target, $needle)
    GROUP BY ALL
),
touches AS (
    SELECT seq, times, process, error, changes, op
    FROM paths
    CROSS JOIN (SELECT coalesce(home, '/') AS home FROM sessions)
    WHERE path_matches(path, $typed, home) OR path_matches(real_path, $typed, home)
        OR path_matches(name, $typed, home) OR path_matches(target, $typed, home)
    UNION ALL
    SELECT seq, 1, process, error, true, op
    FROM connections
    WHERE (host_matches(host, $typed) OR host_matches(dns_name, $typed) OR host_matches(address, $typed))
        AND (port <> port_of($typed)) IS NOT TRUE
    UNION ALL
    SELECT seq, 1, process, NULL, false, 'lookup' FROM lookups WHERE host_matches(name, $typed) AND port_of($typed) IS NULL
)
SELECT min(seq) AS seq, sum(times) AS times
FROM touches
GROUP BY process, op, changes, error IS NULL
ORDER BY error IS NULL DESC, changes DESC, 1;
